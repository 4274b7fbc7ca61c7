//! What every [`SearchEngine`] must do. An engine joins with one line.

mod corpus;
mod elasticsearch;
mod queries;
mod reports;
mod searches;
mod solr;
mod stack;
mod writes;

use std::sync::Arc;

use casestore_search::{engine::*, *};
use casestore_test_support as support;

/// The engine under test, with a new generation and a handle on it.
struct Subject {
    engine: Arc<dyn SearchEngine>,
    generation: String,
    index: Arc<dyn SearchIndex>,
}

impl Subject {
    async fn new(engine: Arc<dyn SearchEngine>) -> Self {
        let generation = format!("test-{:016x}", rand::random::<u64>());
        engine.prepare().await.unwrap();
        engine.create(&generation).await.unwrap();
        Self {
            index: engine.open(&generation).await.unwrap(),
            engine,
            generation,
        }
    }

    async fn put(&self, entries: Vec<Entry>) {
        assert_eq!(self.index.write(entries).await.unwrap(), []);
        self.index.commit().await.unwrap();
    }
}

macro_rules! suite {
    ($name:ident, $($engine:tt)*) => {
        mod $name {
            use super::*;
            checks!([
                writes::generations_are_created_and_removed, writes::an_entry_never_goes_backwards,
                writes::racing_writers_leave_the_newest, writes::held_and_scan_show_what_was_written,
                writes::odd_attributes_are_all_indexed, queries::generated_queries_match_the_evaluator,
                queries::sorts_and_facets_match_the_evaluator, queries::pages_run_past_ten_thousand_hits,
                queries::pasted_text_is_found_as_text, queries::ids_match_the_evaluator,
                queries::thousands_of_terms_and_odd_names_are_taken
            ] ($($engine)*));
            whole_stack!($($engine)*);
        }
    };
}

/// These have answers of their own, so the evaluator in memory is checked too.
macro_rules! whole_stack {
    ($($engine:tt)*) => {
        checks!([
            searches::words_numbers_mail_and_dates_are_found_as_typed,
            searches::advice_comes_only_from_what_the_caller_may_see,
            searches::paging_by_best_match_loses_and_repeats_nothing_while_others_write,
            reports::reports_group_add_exactly_and_leave_out_what_is_hidden,
            reports::a_large_report_counts_each_document_once
        ] ($($engine)*));
    };
}

macro_rules! checks {
    ([$($module:ident::$check:ident),*] $engine:tt) => { $(checks!($module::$check $engine);)* };
    ($module:ident::$check:ident ($(#[$mark:meta])? |$folder:pat_param| $engine:expr)) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        $(#[$mark])?
        async fn $check() {
            let scratch = tempfile::tempdir().unwrap();
            let $folder = scratch.path();
            let subject = Subject::new(Arc::new($engine)).await;
            $module::$check(&subject).await;
            subject.engine.remove(&subject.generation).await.unwrap();
        }
    };
}

mod memory {
    use super::*;
    whole_stack!(|_| MemoryEngine::default());
}

suite!(tantivy, |folder| TantivyEngine::new(folder, "here"));
suite!(
    opensearch,
    #[ignore = "needs infra/servers"]
    |_| elasticsearch::engine(support::search_settings(&support::opensearch())).await
);
// This one runs no scripts.
suite!(
    elasticsearch_server,
    #[ignore = "needs infra/servers"]
    |_| elasticsearch::engine(support::search_settings(&support::elasticsearch())).await
);

suite!(
    solr_server,
    #[ignore = "needs infra/servers"]
    |_| solr::engine(support::solr_settings(&support::solr()))
);
suite!(
    solr_cloud,
    #[ignore = "needs infra/servers"]
    |_| solr::engine(support::solr_settings(&support::solr_cloud()))
);
