//! The llama.cpp backend.
