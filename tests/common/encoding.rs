//! Include it with `#[macro_use] #[path = "../common/encoding.rs"] mod encoding_macro;`, before the other modules.

/// The default `EncodeOptions`, but for the fields given.
macro_rules! encoding {
    (@value $field:ident) => {
        $field
    };
    (@value $field:ident $value:expr) => {
        $value
    };
    ($($field:ident $(: $value:expr)?),*) => {{
        let mut options = texresample::engine::EncodeOptions::default();
        $(options.$field = encoding!(@value $field $($value)?);)*
        options
    }};
}
