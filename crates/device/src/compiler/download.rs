//! Downloading one file whose hash is known.

use std::{
    env,
    fs::File,
    io::{self, Read, Seek},
    sync::Arc,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};
use ureq::{
    Proxy,
    tls::{RootCerts, TlsConfig},
};

const PATIENCE: Duration = Duration::from_secs(20);
const LARGEST_DOWNLOAD: u64 = 256 << 20;

/// Writes what is at `url` into `file`. It is an error unless that has this SHA-256.
pub(super) fn download(url: &str, sha256: &str, file: &mut File) -> io::Result<()> {
    let proxy = proxy_for(url);
    #[allow(deprecated, reason = "the file is public and checked by its hash")]
    let ciphers = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(ciphers));
    let agent = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .proxy(proxy.clone())
        .timeout_resolve(Some(PATIENCE))
        .timeout_connect(Some(PATIENCE))
        .timeout_per_read(Some(3 * PATIENCE));
    let response = agent.build().new_agent().get(url).call();
    let response = response.map_err(|error| match proxy {
        Some(proxy) => {
            let (host, port) = (proxy.host(), proxy.port());
            io::Error::other(format!("{error}, through the proxy at {host}:{port}"))
        }
        None => error.into_io(),
    });
    let body = response?.into_body();

    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left");
    let bar = ProgressBar::new(body.content_length().unwrap_or(0))
        .with_style(style.map_err(io::Error::other)?);
    let mut reader = bar.wrap_read(body.into_reader().take(LARGEST_DOWNLOAD));
    io::copy(&mut reader, file).map_err(|error| match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            io::Error::other(format!("{error}; WARPBOOK_CACHE chooses another folder"))
        }
        _ => error,
    })?;
    bar.finish_and_clear();

    let mut hash = Sha256::new();
    file.rewind()?;
    io::copy(file, &mut hash)?;
    let found = format!("{:x}", hash.finalize());
    if found != sha256 {
        let message = format!("its SHA-256 is {found}, not {sha256}, so it was discarded");
        return Err(io::Error::other(message));
    }
    Ok(())
}

/// The proxy that curl and pip would take. ureq alone would put `ALL_PROXY` first.
fn proxy_for(url: &str) -> Option<Proxy> {
    let uri = url.parse().ok()?;
    let any = Proxy::try_from_env().filter(|proxy| !proxy.is_no_proxy(&uri))?;
    let named = |variable| Proxy::new(&env::var(variable).ok()?).ok();
    let for_https = named("https_proxy").or_else(|| named("HTTPS_PROXY"));
    for_https.or(Some(any))
}
