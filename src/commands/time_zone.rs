//! The option of every command that takes a query.

use clap::Args;

#[derive(Args)]
pub struct TimeZone {
    /// Where the query's days begin and end, such as Europe/Berlin [default: UTC]
    #[arg(
        long = "time-zone",
        id = "time_zone",
        env = "CASESTORE_TIME_ZONE",
        value_name = "ZONE"
    )]
    pub name: Option<String>,
}
