//! A guess at the sound of an unknown word, from its spelling.

use crate::Accent;
use crate::notation::{in_accent, is_vowel};

/// Spellings and their sounds. `<` is the word's start, and `>` its end. The first that fits is taken.
const SPELLINGS: &str = "<kn=n <wr=ɹ <ps=s <x=z <gh=ɡ <y=j <mc=mək tion=ʃən sion=ʒən ture>=ʧəɹ \
    ous>=əs ough=O augh=ɔː eigh=A igh=I eau=O ia>=iə io>=iO ie>=i ey>=i tch=ʧ sch=ʃ chr=kɹ dge=ʤ \
    ch=ʧ sh=ʃ sz=ʃ cz=ʧ zh=ʒ kh=k th=θ ph=f wh=w gh=ɡ ck=k cc=k qu=kw ng>=ŋ ngs=ŋz ng=ŋɡ nk=ŋk \
    mb>=m ah>=ə ee=iː ea=iː ie=iː oo=uː ou=uː ue=uː ew=uː eu=uː oa=O oe=O ow>=O ow=W oi=Y oy=Y ai=I \
    ay=A ei=A ey=A ae=A au=ɔː aw=ɔː ao=W aa=ɑː a>=ə i>=i y>=i o>=O u>=uː h>= c=k g=ɡ j=ʤ q=k r=ɹ x=ks";

/// The phonemes of a word of lower-case ASCII letters, in the symbols of the accent's dictionary.
pub fn guess(word: &str, accent: Accent) -> String {
    let (mut sounds, mut at) = (Vec::new(), 0);
    while at < word.len() {
        let (length, sound) = next_sound(word, at);
        sounds.push(sound);
        at += length;
    }
    let mut phonemes: Vec<char> = sounds.concat().chars().collect();
    let vowels: Vec<_> = (0..phonemes.len()).filter(|&at| is_vowel(phonemes[at])).collect();
    // Most names that end in a vowel come from languages that stress the last syllable but one.
    let from_end = if word.ends_with(['a', 'i', 'o', 'u']) { 2 } else { 3 };
    if let Some(&stressed) = vowels.get(vowels.len().saturating_sub(from_end)) {
        for &at in vowels.iter().filter(|&&at| at != stressed) {
            if "aɛɒʌ".contains(phonemes[at]) {
                phonemes[at] = 'ə';
            }
        }
        phonemes.insert(stressed, 'ˈ');
    }
    let is_sounded = |at: usize| {
        let is_before_vowel =
            phonemes.get(at + 1).is_some_and(|&next| is_vowel(next) || next == 'ˈ');
        phonemes[at] != 'ɹ' || accent == Accent::American || is_before_vowel
    };
    let sounded = (0..phonemes.len()).filter(|&at| is_sounded(at)).map(|at| phonemes[at]);
    in_accent(&sounded.collect::<String>(), accent)
}

/// How many letters from `at` make the next sound, and that sound.
fn next_sound(word: &str, at: usize) -> (usize, &str) {
    const VOWELS: [char; 6] = ['a', 'e', 'i', 'o', 'u', 'y'];
    let (before, rest) = word.split_at(at);
    let (letter, after) = rest.split_at(1);
    let is_softened = after.starts_with(['e', 'i', 'y']);
    // As in "bake": one consonant, and then a silent e.
    let is_long = !after.starts_with(VOWELS) && matches!(after.get(1..), Some("e" | "es"));
    let is_before_r =
        after.starts_with('r') && !after[1..].starts_with(VOWELS) && !after.starts_with("rr");
    let listed = SPELLINGS.split(' ').filter_map(|rule| rule.split_once('=')).find_map(
        |(spelling, sound)| {
            let letters = spelling.trim_matches(['<', '>']);
            let fits =
                if spelling.ends_with('>') { rest == letters } else { rest.starts_with(letters) };
            (fits && (at == 0 || !spelling.starts_with('<'))).then_some((letters.len(), sound))
        },
    );
    let sound = match letter {
        _ if before.ends_with(letter) && !letter.starts_with(VOWELS) => "",
        "c" if is_softened => "s",
        "g" if is_softened && at > 0 => "ʤ",
        _ if listed.is_some() => return listed.unwrap_or_default(),
        "e" if matches!(after, "" | "s") && before.contains(VOWELS) => "",
        "e" | "i" | "u" | "y" if is_before_r => {
            if before.contains(VOWELS) {
                "ə"
            } else {
                "ɜː"
            }
        }
        "a" if is_before_r => "ɑː",
        "o" if is_before_r => "ɔː",
        "y" if after.starts_with(VOWELS) => "j",
        "i" | "e" if after.starts_with(VOWELS) => "i",
        "a" if is_long => "A",
        "e" if is_long => "iː",
        "i" | "y" if is_long => "I",
        "o" if is_long || after.get(1..).is_some_and(|next| next.starts_with(VOWELS)) => "O",
        "u" if after.get(1..).is_some_and(|next| next.starts_with(VOWELS)) => "uː",
        "e" => "ɛ",
        "i" | "y" => "ɪ",
        "o" => "ɒ",
        "u" => "ʌ",
        same => same,
    };
    (1, sound)
}
