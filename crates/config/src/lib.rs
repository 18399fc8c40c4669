//! The configuration file, and the wire layouts, schemas and templates that it names.
