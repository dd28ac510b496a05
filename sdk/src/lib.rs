//! Write admission plugins for wadmit.
