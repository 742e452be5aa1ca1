//! Gets Google's wheel, checks it, and unpacks the library in it.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use lariat_core::{CancelToken, Error, Monitor, Progress, Result, Stage};
use ring::digest::{Context, SHA256};

use crate::home::{Home, LIBRARY_NAME, RUNTIME_VERSION};

const HASH_FILE: &str = "library.sha256";
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

struct Wheel {
    platform: &'static str,
    sha256: &'static str,
}

impl Wheel {
    #[rustfmt::skip]
    fn for_this_machine() -> Result<Self> {
        let (platform, sha256) = match (OS, ARCH) {
            ("linux", "x86_64") => ("manylinux_2_27_x86_64", "b2fe9b9a87afe991a7b0d29615b0bfc3d41c7a0ac28e9c54436676482bca2e5b"),
            ("linux", "aarch64") => ("manylinux_2_27_aarch64", "9c0e02bf7596693d9adbf6bfbb1bf08ae60c61abf9fa22dff19e5afe6af276f2"),
            ("macos", "aarch64") => ("macosx_12_0_arm64", "e599ccc4943b1b1c8a49b1de9e524fa2dac4ae23ddf166f42d79a48b3a4b55cb"),
            ("windows", "x86_64") => ("win_amd64", "2c786288b0e41291e52a611a51a6ab6ec755a3196b86c60d5269779010042895"),
            ("android", "aarch64") => ("android_23_arm64_v8a", "95826534a48f79a8fbcc6b47838d1a85cbfdebe7f1c7939d98780167a74fb1de"),
            ("android", "x86_64") => ("android_23_x86_64", "1c7940aedcad3ea1946016bf4c457cc438bd9ebe508f52705174568ab1cd0338"),
            _ => return Err(Error::unsupported("LiteRT-LM", format!("Google has no build for {OS} on {ARCH}"))),
        };
        Ok(Self { platform, sha256 })
    }

    fn name(&self) -> String {
        format!("litert_lm_api-{RUNTIME_VERSION}-py3-none-{}.whl", self.platform)
    }
}

/// Installs the runtime from the wheel at `from`, or else with pip unless an intact copy is there.
/// Returns the library.
pub fn install(
    home: &Home,
    from: Option<&Path>,
    offline: bool,
    monitor: Monitor,
) -> Result<PathBuf> {
    let (wheel, folder) = (Wheel::for_this_machine()?, home.runtime());
    let library = folder.join(LIBRARY_NAME);
    let not_stored = |error: io::Error| match monitor.cancel.check() {
        Ok(()) => Error::download(format!("cannot install in {}: {error}", folder.display())),
        Err(cancelled) => cancelled,
    };
    if from.is_none() && is_intact(&folder, monitor.cancel) {
        return Ok(library);
    }
    monitor.cancel.check()?;
    if from.is_none() && offline {
        return Err(Error::download("downloads are off (HF_HUB_OFFLINE); install from a wheel"));
    }
    fs::create_dir_all(&folder).map_err(not_stored)?;
    let scratch = tempfile::tempdir_in(&folder).map_err(not_stored)?;
    let path = match from {
        Some(path) => path.to_owned(),
        None => download(&wheel, scratch.path(), monitor)?,
    };

    let refuse = |reason: String| match from {
        Some(_) => Error::invalid("wheel", reason),
        None => Error::download(reason),
    };
    if !path.is_file() {
        return Err(refuse(format!("{} is not a file", path.display())));
    }
    // One handle serves the check and the unpacking, so the file cannot be swapped between them.
    let file = File::open(&path)
        .map_err(|error| refuse(format!("cannot read {}: {error}", path.display())))?;
    let found = copy_and_hash(&file, io::sink(), monitor.cancel).map_err(not_stored)?;
    if found != wheel.sha256 {
        return Err(refuse(format!(
            "{} has sha256 {found}, but Google's {} has {}",
            path.display(),
            wheel.name(),
            wheel.sha256
        )));
    }
    unpack(file, scratch.path(), &folder, monitor.cancel).map_err(not_stored)?;
    Ok(library)
}

fn is_intact(folder: &Path, cancel: &CancelToken) -> bool {
    let check = || -> io::Result<bool> {
        let recorded = fs::read_to_string(folder.join(HASH_FILE))?;
        Ok(recorded == copy_and_hash(File::open(folder.join(LIBRARY_NAME))?, io::sink(), cancel)?)
    };
    check().unwrap_or(false)
}

/// pip knows the user's mirrors, proxies and credentials.
fn download(wheel: &Wheel, scratch: &Path, monitor: Monitor) -> Result<PathBuf> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::download(format!(
            "`{PYTHON} -m pip download` failed: {cause}. Without pip, get {} and pass it with --from",
            wheel.name()
        ))
    };
    (monitor.report)(Progress::new(Stage::Download, wheel.name(), 0, None));
    let log = scratch.join("pip.log");
    let mut pip = Command::new(PYTHON)
        .args(["-m", "pip", "download", "--quiet", "--no-input", "--disable-pip-version-check"])
        .args(["--no-deps", "--only-binary=:all:", "--python-version=3.12", "--dest=."])
        .args(["--platform", wheel.platform, &format!("litert-lm-api=={RUNTIME_VERSION}")])
        // `-m` looks for pip in the working folder first.
        .current_dir(scratch)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(File::create(&log).map_err(|error| failed(&error))?)
        .spawn()
        .map_err(|error| failed(&error))?;
    let status = loop {
        if monitor.cancel.is_cancelled() {
            let _ = pip.kill();
        }
        match pip.try_wait().map_err(|error| failed(&error))? {
            Some(status) => break status,
            None => std::thread::sleep(Duration::from_millis(5)),
        }
    };
    monitor.cancel.check()?;
    if !status.success() {
        let log = fs::read_to_string(log).unwrap_or_default();
        return Err(failed(&log.lines().last().map_or(status.to_string(), str::to_owned)));
    }
    Ok(scratch.join(wheel.name()))
}

/// Moves each native file into place whole. The library goes last, since it marks an install.
fn unpack(
    wheel: impl Read + Seek,
    scratch: &Path,
    folder: &Path,
    cancel: &CancelToken,
) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(wheel)?;
    let mut names: Vec<String> = (archive.file_names())
        .filter_map(|name| name.strip_prefix("litert_lm/"))
        .filter(|name| !(name.is_empty() || name.ends_with('/') || name.ends_with(".py")))
        .map(Into::into)
        .collect();
    names.sort_by_key(|name| name == LIBRARY_NAME);
    for name in names {
        let (partial, target) = (scratch.join("partial"), folder.join(&name));
        let file = File::create(&partial)?;
        let hash = copy_and_hash(archive.by_name(&format!("litert_lm/{name}"))?, &file, cancel)?;
        file.sync_all()?;
        drop(file);
        fs::create_dir_all(target.parent().unwrap_or(folder))?;
        fs::rename(partial, target)?;
        if name == LIBRARY_NAME {
            fs::write(folder.join(HASH_FILE), hash)?;
        }
    }
    Ok(())
}

fn copy_and_hash(
    mut from: impl Read,
    mut to: impl Write,
    cancel: &CancelToken,
) -> io::Result<String> {
    let (mut hasher, mut buffer) = (Context::new(&SHA256), vec![0; 1 << 18]);
    loop {
        cancel.check().map_err(io::Error::other)?;
        match from.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finish())),
            count => {
                hasher.update(&buffer[..count]);
                to.write_all(&buffer[..count])?;
            }
        }
    }
}
