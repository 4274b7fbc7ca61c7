//! Storing a document that is made of others in its case, and that must be no more visible than they are.

use crate::{
    Actor, CaseId, Error, NewDocument, Origin, Repository, Result, Stored,
    content::ByteStream,
    limits,
    storage::{lifecycle::CURRENT, stored},
};

impl Repository {
    /// Refuses what [`Self::store_derived`] would refuse now, before the work of making the file.
    pub async fn check_derived(
        &self,
        actor: &Actor,
        case: &CaseId,
        new: &NewDocument,
        sources: &[Origin],
    ) -> Result<()> {
        self.draft(actor, case, new.clone())?;
        self.groups_in_common(actor, case, sources).await.map(drop)
    }

    /// Stores a document that records its sources. Its groups are those that all the restricted ones share.
    pub async fn store_derived(
        &self,
        actor: &Actor,
        case: &CaseId,
        new: NewDocument,
        sources: Vec<Origin>,
        body: ByteStream<'_>,
    ) -> Result<Stored> {
        let mut draft = self.draft(actor, case, new)?;
        self.attach(&mut draft, None, body).await?;
        // Last, so that a source which was restricted or deleted meanwhile counts as it is now.
        match self.groups_in_common(actor, case, &sources).await {
            Ok(groups) => draft.record.document.groups = groups,
            Err(error) => {
                self.discard(draft).await;
                return Err(error);
            }
        }
        draft.record.document.sources = sources;
        self.commit(draft).await
    }

    async fn groups_in_common(
        &self,
        actor: &Actor,
        case: &CaseId,
        sources: &[Origin],
    ) -> Result<Vec<String>> {
        if stored::to_json(&sources)?.len() > limits::SOURCES_BYTES {
            return Err(Error::too_large(format!(
                "the list of sources takes more than {} bytes; make several documents",
                limits::SOURCES_BYTES
            )));
        }
        let mut common: Option<Vec<String>> = None;
        for source in sources {
            let loaded = self.load(actor, case, source.id, CURRENT).await?;
            let document = loaded.record.document;
            if loaded.case.key != self.case_key(case) {
                return Err(Error::conflict(format!(
                    "{} has moved to another case; use only documents of {case}",
                    document.name
                )));
            }
            if document.groups.is_empty() {
                continue;
            }
            let groups = common.get_or_insert_with(|| document.groups.clone());
            groups.retain(|group| document.groups.contains(group));
            if groups.is_empty() || !actor.may_see(groups) {
                return Err(Error::conflict(format!(
                    "{} and the restricted documents before it have none of your groups in common; leave it out, or ask an admin to change its access",
                    document.name
                )));
            }
        }
        Ok(common.unwrap_or_default())
    }
}
