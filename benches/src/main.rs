//! The parts of the benchmark that Python is too slow for. Each prints its result as JSON.

mod data;
mod events;
mod flood;
mod one_by_one;
mod paced;
mod rows;
mod tantivy_alone;

use clap::Parser;

/// The same allocator as casestore's, so that it does not skew a comparison.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
enum Part {
    Data(data::Data),
    Days(events::Days),
    Edits(events::Edits),
    Seal(events::Seal),
    Flood(flood::Flood),
    List(paced::Load),
    OneByOne(one_by_one::OneByOne),
    Freshness(paced::Load),
    Feed(paced::Load),
    Rows(rows::Rows),
    TantivyAlone(tantivy_alone::Baseline),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let result = match Part::parse() {
        Part::Data(data) => data.write()?,
        Part::Days(days) => days.run().await?,
        Part::Edits(edits) => edits.run().await?,
        Part::Seal(seal) => seal.run().await?,
        Part::Flood(flood) => flood.run().await?,
        Part::List(load) => load.list().await?,
        Part::OneByOne(load) => load.run().await?,
        Part::Freshness(load) => load.freshness().await?,
        Part::Feed(load) => load.feed().await?,
        Part::Rows(rows) => rows.write().await?,
        Part::TantivyAlone(baseline) => baseline.run()?,
    };
    println!("{result}");
    Ok(())
}
