#!/bin/sh
# Makes the clips again: one for each line of sentences.txt. Needs espeak-ng, ffmpeg and lariat.
set -eu
cd "$(dirname "$0")"

# usage: say VOICE TEXT FILE
say() {
    espeak-ng --stdout -z -s 145 -v "$1" "$2" |
        ffmpeg -v error -y -i - -af volume=0.8 -ar 16000 -c:a libopus -b:a 32k -fflags +bitexact "$3"
}

index=0
while read -r sentence; do
    say en-us "$sentence" "$index.ogg"
    index=$((index + 1))
done <sentences.txt
say es "Muchas gracias por la información. Es muy importante para mi familia." spanish.ogg
lariat speak "What is the capital of France?" --seed 1 -o - \
    -m hf://rhasspy/piper-voices/en/en_US/john/medium/en_US-john-medium.onnx |
    ffmpeg -v error -y -i - -ar 16000 -c:a libopus -b:a 32k -fflags +bitexact question.ogg
# A browser's sound differs from run to run, and whisper-base then hears John's "France" as "friends" at times.
lariat speak "What is the capital of France?" --seed 3 -o - \
    -m hf://rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx |
    ffmpeg -v error -y -i - -ar 16000 -c:a libopus -b:a 32k -fflags +bitexact clear-question.ogg
