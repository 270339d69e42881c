//! Case-insensitive deserialization of enums in user-edited files.

/// Implements `Deserialize` through the `FromStr` and `VariantNames` that strum derives, so that `HIGH` reads as `high`.
#[macro_export]
macro_rules! impl_case_insensitive_deserialize {
    ($($enum_type:ty),+) => {$(
        impl<'de> serde::Deserialize<'de> for $enum_type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = <String as serde::Deserialize>::deserialize(deserializer)?;
                let variants = <Self as strum::VariantNames>::VARIANTS;
                text.trim().parse().map_err(|_| serde::de::Error::unknown_variant(&text, variants))
            }
        }
    )+};
}
