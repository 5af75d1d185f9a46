//! The procedural macros of gpu-scope.
