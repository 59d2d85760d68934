//! Tests of the backend on routines built by hand.
