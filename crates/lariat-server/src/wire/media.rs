//! Files inside JSON. Nothing here fetches a URL or opens a path.

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::error::{ApiError, Result};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub fn to_base64(bytes: &[u8]) -> String {
    BASE64.encode(bytes)
}

pub fn is_data_url(text: &str) -> bool {
    text.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:"))
}

/// The stated media type is not needed, since the library tells a format from its content.
pub fn from_data_url(field: &str, url: &str) -> Result<Vec<u8>> {
    if !is_data_url(url) {
        let reason = "the server fetches no URL and reads no path, so send the file as a data: URL";
        return Err(ApiError::unsupported(field, reason));
    }
    match url.split_once(";base64,") {
        Some((_, encoded)) => from_base64(field, encoded),
        None => Err(ApiError::invalid(field, "a data: URL must be in base64")),
    }
}

/// White space is skipped, since the `base64` command wraps its lines.
pub fn from_base64(field: &str, encoded: &str) -> Result<Vec<u8>> {
    let joined: String = encoded.split_ascii_whitespace().collect();
    BASE64
        .decode(joined)
        .map_err(|error| ApiError::invalid(field, format!("it is not base64: {error}")))
}
