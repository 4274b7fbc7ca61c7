//! Replacing lost generations, and removing what is no longer needed.

mod garbage;
mod generations;
