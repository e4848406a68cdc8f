//! Integer terms, their rewrites, and the solver loop.
