//! The binary, used as its users use it.

mod access;
mod api;
mod backup;
mod cluster;
mod commands;
mod disk;
mod erasure;
mod filters;
mod formats;
mod growth;
mod import;
mod installation;
mod integrity;
mod jobs;
mod kills;
mod lifecycle;
mod oidc;
mod overload;
mod records;
mod released;
mod requests;
mod retention;
mod samples;
mod web;
mod web_access;
