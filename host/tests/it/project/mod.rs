//! The project as a whole: its shape, its docs, and what it promises later releases will keep.

mod cost;
mod docs;
mod footprint;
mod frozen;
