//! Ending a page that has done its share of work.

use crate::limits;

/// What one page of an answer has used so far.
pub(crate) struct PageBudget {
    items_left: usize,
    bytes: usize,
    passed_over: usize,
}

impl PageBudget {
    pub fn new(limit: usize) -> Self {
        Self {
            items_left: limit,
            bytes: 0,
            passed_over: 0,
        }
    }

    pub fn take(&mut self, bytes: usize) {
        self.items_left = self.items_left.saturating_sub(1);
        self.bytes += bytes;
    }

    pub fn items_left(&self) -> usize {
        self.items_left
    }

    /// For a listing whose rows are so cheap that it may pass over this many times as many.
    pub fn is_spent_times(&self, factor: usize) -> bool {
        self.passed_over >= limits::PASSED_OVER * factor
    }

    pub fn is_full(&self) -> bool {
        self.items_left == 0 || self.bytes >= limits::PAGE_BYTES
    }

    /// Counts work on something that the page will not show, in small rows of a scan.
    pub fn pass_over(&mut self, rows: usize) {
        self.passed_over += rows;
    }

    pub fn is_spent(&self) -> bool {
        self.passed_over >= limits::PASSED_OVER
    }
}

/// How many small rows take as long to read as a value of this size.
pub(crate) fn as_rows(bytes: usize) -> usize {
    1 + bytes / 1024
}
