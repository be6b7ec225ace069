//! Where a child's output is bound.

#[derive(Debug, Clone, Copy)]
pub enum Screen {
    Stdout,
    Stderr,
}
