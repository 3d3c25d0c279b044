//! Passes joined: run whole, in bands or in tiles, by the same footprints.
