//! Where each recording's transcript goes.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Format, Transcribe};
use crate::failure::{Failure, Result};

pub enum Destination {
    Stdout,
    File(PathBuf),
}

/// One for each file. A plan that would lose a transcript or a recording is refused.
pub fn plan(command: &Transcribe, format: Format) -> Result<Vec<Destination>> {
    let refuse = |reason: String| Err(Failure::Usage(reason));
    let (files, has_many) = (&command.files, command.files.len() > 1);
    if files.iter().filter(|file| file.as_os_str() == "-").count() > 1 {
        return refuse("standard input can be read only once".into());
    }
    let outputs: Vec<PathBuf> = match (command.output_file(), &command.output_dir) {
        (Some(_), _) if has_many => {
            return refuse("-o takes one transcript; use --output-dir".into());
        }
        (Some(file), _) => vec![file.to_owned()],
        (None, Some(folder)) => {
            files.iter().map(|file| named_after(file, folder, format)).collect()
        }
        (None, None) if has_many && format.subtitles().is_some() => {
            return refuse("the subtitles of several files need --output-dir".into());
        }
        (None, None) => return Ok(files.iter().map(|_| Destination::Stdout).collect()),
    };

    let recordings: HashMap<_, _> =
        files.iter().filter_map(|file| Some((fs::canonicalize(file).ok()?, file))).collect();
    // Many disks do not tell the cases of a name apart.
    let mut taken = HashMap::new();
    for (file, output) in files.iter().zip(&outputs) {
        if let Some(recording) =
            fs::canonicalize(output).ok().and_then(|real| recordings.get(&real))
        {
            return refuse(format!("the transcript would replace {}", recording.display()));
        }
        if let Some(other) = taken.insert(output.to_string_lossy().to_lowercase(), file) {
            let (other, file, output) = (other.display(), file.display(), output.display());
            return refuse(format!("{other} and {file} would both be written to {output}"));
        }
    }
    if let Some(folder) = &command.output_dir
        && let Err(error) = fs::create_dir_all(folder)
    {
        return refuse(format!("{} cannot be made: {}", folder.display(), error.kind()));
    }
    Ok(outputs.into_iter().map(Destination::File).collect())
}

fn named_after(recording: &Path, folder: &Path, format: Format) -> PathBuf {
    let name = recording.file_name().filter(|&name| name != "-").unwrap_or("stdin".as_ref());
    folder.join(name).with_extension(format.extension())
}
