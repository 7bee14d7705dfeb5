//! The services against the virtual board.
