//! A rebuild as the catalog sees it: a new generation is registered, filled, and put in service.

use casestore_core::{Error, Result};

use crate::{
    Generation, Indexes,
    catalog::{Building, Catalog, LAYOUT},
};

impl Indexes {
    /// Registers a new generation for the crawler to fill, unless one is being built already.
    pub async fn begin_rebuild(&self, name: &str) -> Result<Generation> {
        self.engine()?;
        let mut catalog = self.catalog().await?;
        if catalog.index(name)?.building.is_none() {
            let begin = |catalog: &mut Catalog, building| {
                catalog.index_mut(name)?.building.get_or_insert(building);
                Ok(())
            };
            catalog = self.with_new_generation(name, begin).await?;
        }
        generation_being_built(&catalog, name)
    }

    /// Says that the crawler has written every group, waits for the queued changes, and puts the
    /// generation in service. False if it was given up meanwhile.
    pub async fn finish_rebuild(&self, generation: &Generation) -> Result<bool> {
        let mark_filled = |catalog: &mut Catalog| {
            if let Some(index) = catalog.index_building(&generation.name)
                && let Some(building) = &mut index.building
            {
                building.filled = true;
            }
            Ok(())
        };
        self.engine()?.filled(&generation.name).await?;
        self.edit(mark_filled).await?;
        self.catch_up(generation).await?;

        let put_in_service = |catalog: &mut Catalog| {
            if let Some(index) = catalog.index_building(&generation.name)
                && let Some(building) = index.building.take()
            {
                index.layout = building.layout;
                index.languages = building.languages;
                let old = index.serving.replace(generation.name.clone());
                catalog.retire(old, self.now());
            }
            Ok(())
        };
        let catalog = self.edit(put_in_service).await?;
        Ok(catalog.generation(&generation.name).is_some())
    }

    /// Gives up a generation that is being built. The one in service stays.
    pub async fn abandon_rebuild(&self, generation: &str) -> Result<()> {
        let abandon = |catalog: &mut Catalog| {
            if let Some(index) = catalog.index_building(generation) {
                index.building = None;
                catalog.retire([generation.to_owned()], self.now());
            }
            Ok(())
        };
        self.edit(abandon).await?;
        Ok(())
    }

    /// Makes the generation before the catalog names it, so that a named one that is missing is lost.
    pub(crate) async fn with_new_generation(
        &self,
        index: &str,
        register: impl Fn(&mut Catalog, Building) -> Result<()>,
    ) -> Result<Catalog> {
        let engine = self.engine()?;
        let repository = self.repository();
        let suffix = repository.environment().random() as u32;
        let generation = format!("{}-{index}-{suffix:08x}", repository.id());
        engine.create(&generation).await?;

        let building = Building {
            generation: generation.clone(),
            filled: false,
            layout: LAYOUT,
            languages: repository.languages(),
        };
        let result = self
            .edit(|catalog| register(catalog, building.clone()))
            .await;
        if self.catalog().await?.generation(&generation).is_none() {
            engine.remove(&generation).await?;
        }
        result
    }
}

pub(super) fn generation_being_built(catalog: &Catalog, index: &str) -> Result<Generation> {
    let building = catalog.index(index)?.building();
    building.ok_or_else(|| Error::conflict("the rebuild was cancelled as it began; start it again"))
}
