//! Adding, dropping and pausing indexes.

use casestore_core::{Action, Actor, Result, Role};

use super::rebuild::generation_being_built;
use crate::{
    Definition, Generation, Indexes,
    catalog::{Catalog, IndexRecord, LAYOUT},
};

impl Indexes {
    /// Adds an index, which the crawler then fills.
    pub async fn add(
        &self,
        actor: &Actor,
        name: &str,
        definition: Definition,
    ) -> Result<Generation> {
        actor.require(Role::Admin)?;
        let case_ids = self.repository().case_ids();
        self.catalog()
            .await?
            .check_new(name, &definition, case_ids)?;
        let add = |catalog: &mut Catalog, building| {
            catalog.check_new(name, &definition, case_ids)?;
            catalog.indexes.push(IndexRecord {
                name: name.to_owned(),
                definition: definition.clone(),
                paused: false,
                serving: None,
                building: Some(building),
                layout: LAYOUT,
                filter_layout: LAYOUT,
                languages: self.repository().languages(),
            });
            Ok(())
        };
        let catalog = self.with_new_generation(name, add).await?;
        generation_being_built(&catalog, name)
    }

    /// Removes an index. Its files go shortly after.
    pub async fn drop_index(&self, actor: &Actor, name: &str) -> Result<()> {
        actor.require(Role::Admin)?;
        let remove = |catalog: &mut Catalog| {
            let index = catalog.index(name)?.clone();
            catalog.indexes.retain(|other| other.name != name);
            catalog.retire(index.serving, self.now());
            catalog.retire(
                index.building.map(|building| building.generation),
                self.now(),
            );
            Ok(())
        };
        self.edit(remove).await?;
        self.record_command(actor, &format!("drop {name}")).await
    }

    /// A paused index still answers searches, and takes no changes until it is resumed.
    pub async fn set_paused(&self, actor: &Actor, name: &str, paused: bool) -> Result<()> {
        actor.require(Role::Admin)?;
        let pause = |catalog: &mut Catalog| {
            catalog.index_mut(name)?.paused = paused;
            Ok(())
        };
        self.edit(pause).await?;
        let command = if paused { "pause" } else { "resume" };
        self.record_command(actor, &format!("{command} {name}"))
            .await
    }

    pub(crate) async fn record_command(&self, actor: &Actor, command: &str) -> Result<()> {
        let log = self.repository().event_log();
        log.record(&actor.name, Action::IndexCommand, command).await
    }
}
