//! A manifest of documents that arrive interleaved across cases.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::PathBuf,
};

use jiff::Timestamp;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

const OPEN_CASES: u64 = 20_000;
const TYPES: [&str; 8] = [
    "estimate",
    "invoice",
    "letter",
    "photo",
    "report",
    "notice",
    "receipt",
    "statement",
];
const STATUSES: [&str; 4] = ["new", "reviewed", "approved", "paid"];
const START_SECOND: i64 = 1_420_070_400;

pub fn case(number: u64) -> String {
    format!("CLM-{number:08}")
}

#[derive(clap::Args)]
pub struct Data {
    manifest: PathBuf,
    documents: u64,
    /// How many of them go to the one huge case.
    huge: u64,
}

impl Data {
    pub fn write(&self) -> anyhow::Result<Value> {
        let mut out = BufWriter::new(File::create(&self.manifest)?);
        let mut random = StdRng::seed_from_u64(1);
        writeln!(
            out,
            "case,external_id,name,created_at,type,status,amount,adjuster,policy,loss_date"
        )?;
        // Each open case, and how many more documents it gets.
        let mut open = Vec::new();
        let mut cases = 0;
        let mut unplaced = self.documents - self.huge;
        for number in 0..self.documents {
            while unplaced > 0 && (open.len() as u64) < OPEN_CASES {
                let size = random.random_range(20..=30).min(unplaced);
                open.push((cases, size));
                cases += 1;
                unplaced -= size;
            }
            let is_huge =
                (number + 1) * self.huge / self.documents > number * self.huge / self.documents;
            let (case, policy) = if is_huge {
                ("HUGE".to_owned(), 0)
            } else {
                let slot = random.random_range(0..open.len());
                open[slot].1 -= 1;
                let (chosen, _) = if open[slot].1 == 0 {
                    open.swap_remove(slot)
                } else {
                    open[slot]
                };
                (case(chosen), chosen)
            };
            let second = START_SECOND + number as i64 * 10;
            let loss = Timestamp::from_second(second - random.random_range(0..90 * 86_400))?;
            let kind = TYPES[random.random_range(0..8)];
            let status = STATUSES[random.random_range(0..4)];
            let cents = random.random_range(100..2_000_000);
            let adjuster = random.random_range(0..200);
            writeln!(
                out,
                "{case},FN-{number},{kind}-{number}.pdf,{},{kind},{status},{}.{:02},desk{adjuster},HO-{policy},{}",
                Timestamp::from_second(second)?,
                cents / 100,
                cents % 100,
                loss.strftime("%F")
            )?;
        }
        out.flush()?;
        Ok(json!({ "cases": cases }))
    }
}
