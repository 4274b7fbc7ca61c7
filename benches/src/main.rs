//! The parts of the benchmark that Python is too slow for. Each prints its result as JSON.

mod data;
mod flood;
mod paced;
mod tantivy_alone;

use clap::Parser;

/// The one that casestore has, so that it is no part of a difference.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
enum Part {
    Data(data::Data),
    Flood(flood::Flood),
    List(paced::Load),
    Freshness(paced::Load),
    TantivyAlone(tantivy_alone::Baseline),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let result = match Part::parse() {
        Part::Data(data) => data.write()?,
        Part::Flood(flood) => flood.run().await?,
        Part::List(load) => load.list().await?,
        Part::Freshness(load) => load.freshness().await?,
        Part::TantivyAlone(baseline) => baseline.run()?,
    };
    println!("{result}");
    Ok(())
}
