//! Makes paths absolute. A worker process, or one that is restarted, may have another working
//! folder than the caller had.

use std::path::PathBuf;

use lariat_core::{AudioSource, Error, ImageSource, Message, Part, Result, SpeechOptions};

pub fn absolute(path: PathBuf) -> Result<PathBuf> {
    let absolute = std::path::absolute(&path).ok().filter(|path| path.to_str().is_some());
    absolute
        .ok_or_else(|| Error::invalid("path", format!("{path:?} is empty or is not valid Unicode")))
}

pub fn absolute_audio(audio: &mut AudioSource) -> Result<()> {
    if let AudioSource::File(path) = audio {
        *path = absolute(std::mem::take(path))?;
    }
    Ok(())
}

pub fn with_absolute_paths(mut options: SpeechOptions) -> Result<SpeechOptions> {
    let speaker = options.speaker.as_mut().map_or(Ok(()), absolute_audio);
    speaker.map_err(|error| error.in_field("speaker"))?;
    if let Some(file) = options.voice_file() {
        let file = absolute(file.into()).map_err(|error| error.in_field("voice"))?;
        options.voice = Some(file.display().to_string());
    }
    Ok(options)
}

pub fn absolute_media(messages: &mut [Message]) -> Result<()> {
    for part in messages.iter_mut().flat_map(|message| &mut message.content) {
        if let Part::Image(ImageSource::File(path)) | Part::Audio(AudioSource::File(path)) = part {
            *path = absolute(path.clone())?;
        }
    }
    Ok(())
}
