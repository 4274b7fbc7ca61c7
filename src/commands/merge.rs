//! `case merge` and `case cancel-merge`.

use std::time::Duration;

use anyhow::{Result, ensure};
use casestore_core::{CaseId, Merge};
use reqwest::Method;
use serde_json::json;

use crate::{
    client::{Client, Reply},
    output::{self, Output},
};

pub(super) async fn run(
    client: &Client,
    from: &CaseId,
    into: &CaseId,
    output: Output,
) -> Result<()> {
    let route = ["cases", from.as_str(), "merge"];
    let bar = output::progress("{spinner} {human_pos} moved");
    let mut reply: Reply<Merge> = client
        .post(&route)
        .body(&json!({ "case": into }))
        .json()
        .await?;
    while reply.value.finished_at.is_none() {
        bar.set_position(reply.value.moved);
        tokio::time::sleep(Duration::from_millis(200)).await;
        reply = client.get(&route).json().await?;
    }
    drop(bar);

    let Merge { left, problem, .. } = &reply.value;
    output.say(&reply, moved_message(&reply.value))?;
    ensure!(
        *left == 0,
        "{} stayed in {from}; the first is {}",
        output::count(*left, "document"),
        problem.as_deref().unwrap_or_default()
    );
    ensure!(
        problem.is_none(),
        "the merge ended early: {}",
        problem.as_deref().unwrap_or_default()
    );
    Ok(())
}

/// A merge that ends early has not counted what its last step moved.
fn moved_message(merge: &Merge) -> String {
    let ended_early = merge.left == 0 && merge.problem.is_some();
    let qualifier = if ended_early { "at least " } else { "" };
    let documents = output::count(merge.moved, "document");
    format!("Moved {qualifier}{documents} into {}.", merge.into)
}

pub(super) async fn cancel(client: &Client, from: &CaseId, output: Output) -> Result<()> {
    let reply: Reply<Merge> = client
        .request(Method::DELETE, &["cases", from.as_str(), "merge"])
        .json()
        .await?;
    let Merge {
        from,
        into,
        left,
        problem,
        ..
    } = &reply.value;
    let ending = match problem {
        Some(reason) if *left == 0 => {
            format!("has ended early: {reason}. What had moved stays in {into}")
        }
        _ => "had already finished".to_owned(),
    };
    output.say(
        &reply,
        format_args!("The merge of {from} into {into} {ending}."),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(left: u64, problem: Option<&str>) -> String {
        let merge = json!({
            "from": "A", "into": "B", "by": "admin", "started_at": "2024-01-01T00:00:00Z",
            "moved": 5, "left": left, "problem": problem,
        });
        moved_message(&serde_json::from_value(merge).unwrap())
    }

    #[test]
    fn only_a_merge_that_reached_its_end_claims_an_exact_count() {
        assert_eq!(message(0, None), "Moved 5 documents into B.");
        assert_eq!(message(1, Some("held")), "Moved 5 documents into B.");
        assert_eq!(
            message(0, Some("it was cancelled")),
            "Moved at least 5 documents into B."
        );
    }
}
