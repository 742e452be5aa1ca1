//! Downloads one file: resumes, checks, and only then gives it its real name.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use lariat_core::{Error, Monitor, Progress, Result, Stage};
use ring::digest::Context;
use ureq::http::{StatusCode, Uri};

use super::exchange::Response;
use super::{Client, Failure};
use crate::digest::Checksum;
use crate::disk::{self, IoContext};

/// Small enough to hash between two looks at the cancel flag, even on a slow core.
const HASH_STEP_BYTES: usize = 256 * 1024;

/// A file to download. The caller holds the lock for `partial`.
pub(crate) struct Transfer<'a> {
    pub uri: &'a Uri,
    /// The file's name in progress reports.
    pub item: &'a str,
    /// What errors call it.
    pub subject: &'a str,
    pub size: Option<u64>,
    pub checksum: Option<Checksum<'a>>,
    pub partial: &'a Path,
    pub destination: &'a Path,
}

/// The bytes received so far.
struct Partial {
    file: File,
    length: u64,
    /// Has seen exactly those bytes. `None` when there is no checksum.
    hasher: Option<Context>,
    /// The version of the file that they belong to.
    validator: Option<String>,
    /// Whether they came in more than one response.
    spliced: bool,
}

impl Transfer<'_> {
    /// Returns the validator of the version that was stored.
    pub fn run(&self, client: &Client, monitor: Monitor) -> Result<Option<String>> {
        let mut partial = self.reopen(monitor)?;
        let mut may_start_over = true;
        loop {
            self.fill(&mut partial, client, monitor)?;
            let Err(mismatch) = self.verify(&partial) else { break };
            // The fault may lie in old bytes, such as those of a write that a power cut tore.
            if !(partial.spliced && std::mem::take(&mut may_start_over)) {
                drop(partial);
                disk::remove(self.partial)?;
                return Err(mismatch);
            }
            self.restart(&mut partial, None)?;
        }
        drop(partial.file);
        disk::publish(self.partial, self.destination, monitor.cancel)?;
        disk::remove(&self.validator_path())?;
        Ok(partial.validator)
    }

    fn reopen(&self, monitor: Monitor) -> Result<Partial> {
        let mut file = disk::open_for_append(self.partial)?;
        let length = file.metadata().context("read", self.partial)?.len();
        let mut hasher = self.checksum.map(Checksum::hasher);
        if let Some(hasher) = &mut hasher {
            let mut buffer = vec![0; HASH_STEP_BYTES];
            let mut hashed = 0;
            while let count @ 1.. = file.read(&mut buffer).context("read", self.partial)? {
                monitor.cancel.check()?;
                hasher.update(&buffer[..count]);
                hashed += count as u64;
                self.report(hashed, self.size, monitor);
            }
        }
        let validator = fs::read_to_string(self.validator_path()).ok();
        let validator =
            validator.filter(|text| !text.is_empty() && !text.contains(char::is_control));
        Ok(Partial { file, length, hasher, validator, spliced: length > 0 })
    }

    fn fill(&self, partial: &mut Partial, client: &Client, monitor: Monitor) -> Result<()> {
        let mut backoff = client.backoff();
        let mut furthest = partial.length;
        while self.size.is_none_or(|size| partial.length < size) {
            let Err(failure) = self.attempt(partial, client, monitor) else { break };
            if partial.length > furthest {
                furthest = partial.length;
                backoff.reset();
            }
            backoff.pause(failure, monitor)?;
        }
        Ok(())
    }

    fn attempt(
        &self,
        partial: &mut Partial,
        client: &Client,
        monitor: Monitor,
    ) -> Result<(), Failure> {
        let (response, announced) = self.connect(partial, client, monitor)?;
        let subject = self.subject;
        if let (Some(listed), Some(announced)) = (self.size, announced)
            && listed != announced
        {
            let cause = format!("the server offers {announced} bytes, but {listed} are listed");
            return Err(Error::download(format!("{subject}: {cause}")).into());
        }
        let total = self.size.or(announced);
        #[cfg(target_os = "emscripten")]
        crate::browser_limits::check_download(self.item, partial.length, total)?;
        self.report(partial.length, total, monitor);
        while let Some(chunk) = response.chunk(monitor.cancel)? {
            if let Some(total) = total.filter(|total| partial.length + chunk.len() as u64 > *total)
            {
                let cause = format!("the server sends more than the file's {total} bytes");
                return Err(Error::download(format!("{subject}: {cause}")).into());
            }
            partial.file.write_all(&chunk).context("write", self.partial)?;
            partial.length += chunk.len() as u64;
            if let Some(hasher) = &mut partial.hasher {
                hasher.update(&chunk);
            }
            self.report(partial.length, total, monitor);
        }
        match total.filter(|total| partial.length < *total) {
            Some(total) => Err(Failure::transient(format!(
                "{subject}: the connection closed after {} of {total} bytes",
                partial.length
            ))),
            None => Ok(()),
        }
    }

    /// Gets a response whose body continues `partial`, emptying that if need be, and the full size.
    fn connect(
        &self,
        partial: &mut Partial,
        client: &Client,
        monitor: Monitor,
    ) -> Result<(Response, Option<u64>), Failure> {
        let get = |headers: &[_]| client.get(self.uri, headers, self.subject, monitor.cancel);
        // With neither a checksum nor a validator, nothing would show that the file had changed.
        let can_resume = self.checksum.is_some() || partial.validator.is_some();
        let mut headers = Vec::new();
        if partial.length > 0 && can_resume {
            headers.push(("range", format!("bytes={}-", partial.length)));
            headers.extend(partial.validator.clone().map(|validator| ("if-range", validator)));
        }
        let mut response = get(&headers)?;
        if response.status != StatusCode::OK {
            // Not every server honours If-Range, so the version is checked here too.
            let unchanged =
                partial.validator.is_none() || partial.validator == response.validator();
            let range = response.header("content-range").and_then(parse_content_range);
            if let Some((start, total)) = range
                && response.status == StatusCode::PARTIAL_CONTENT
                && start == partial.length
                && unchanged
            {
                partial.spliced = true;
                return Ok((response, Some(total)));
            }
            response = get(&[])?;
        }
        self.restart(partial, response.validator())?;
        let total = response.header("content-length").and_then(|length| length.parse().ok());
        Ok((response, total))
    }

    fn restart(&self, partial: &mut Partial, validator: Option<String>) -> Result<()> {
        // Emptied first, so that no crash leaves old bytes beside the new validator.
        File::create(self.partial).context("write", self.partial)?;
        let path = self.validator_path();
        // A checksum already protects a later resume, and the shared cache stays free of extras.
        match validator.as_ref().filter(|_| self.checksum.is_none()) {
            Some(validator) => disk::write_atomically(&path, validator.as_bytes())?,
            None => drop(disk::remove(&path)?),
        }
        partial.length = 0;
        partial.hasher = self.checksum.map(Checksum::hasher);
        partial.validator = validator;
        partial.spliced = false;
        Ok(())
    }

    fn verify(&self, partial: &Partial) -> Result<()> {
        let Some((checksum, hasher)) = self.checksum.zip(partial.hasher.clone()) else {
            return Ok(());
        };
        let (expected, actual) = (checksum.hex(), hex::encode(hasher.finish()));
        if expected == actual {
            return Ok(());
        }
        Err(Error::download(format!(
            "{}: the download has the hash {actual} instead of {expected}, and was discarded",
            self.subject
        )))
    }

    fn validator_path(&self) -> PathBuf {
        self.partial.with_extension("validator")
    }

    fn report(&self, done: u64, total: Option<u64>, monitor: Monitor) {
        (monitor.report)(Progress::new(Stage::Download, self.item, done, total));
    }
}

/// The first byte and the full size in `bytes 40-99/100`.
fn parse_content_range(header: &str) -> Option<(u64, u64)> {
    let (range, total) = header.strip_prefix("bytes ")?.split_once('/')?;
    Some((range.split_once('-')?.0.parse().ok()?, total.parse().ok()?))
}
