//! Lists the API's subjects. Each declares its own routes and their policies.

use crate::{
    api::{
        analysis, audit, backup, batch, bundles, cases, content, crawls, documents, events, export,
        external_ids, filing, health, indexes, jobs, mail, maintenance, notes, pages, protection,
        retention, search, shares, text, tokens, users, versions,
    },
    http::routes::Routes,
};

/// The `/v1` routes.
pub(crate) fn signed_in() -> Routes {
    Routes::new()
        .merge(documents::routes())
        .merge(content::routes())
        .merge(text::routes())
        .merge(pages::routes())
        .merge(mail::routes())
        .merge(notes::routes())
        .merge(bundles::routes())
        .merge(shares::routes())
        .merge(versions::routes())
        .merge(filing::routes())
        .merge(protection::routes())
        .merge(retention::routes())
        .merge(cases::routes())
        .merge(jobs::routes())
        .merge(search::routes())
        .merge(analysis::routes())
        .merge(indexes::routes())
        .merge(crawls::routes())
        .merge(tokens::routes())
        .merge(users::routes())
        .merge(batch::routes())
        .merge(external_ids::routes())
        .merge(events::routes())
        .merge(audit::routes())
        .merge(export::routes())
        .merge(backup::routes())
        .merge(maintenance::routes())
}

/// The routes that need no token.
pub(crate) fn public() -> Routes {
    health::routes()
}
