//! The engine against the virtual board.
