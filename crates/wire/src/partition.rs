//! AWS is several clouds, its *partitions*, and each has a domain of its own.

/// The host of a service in a region, for the few calls that are made without the SDK.
pub fn aws_host(service: &str, region: &str) -> String {
    let domain = match region.split('-').next() {
        Some("eusc") => "amazonaws.eu",
        Some("cn") => "amazonaws.com.cn",
        _ => "amazonaws.com",
    };
    format!("{service}.{region}.{domain}")
}
