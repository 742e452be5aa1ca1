use lariat_core::ErrorKind;

use super::*;

/// Text, and the words that are said for it.
const READINGS: &str = r#"
0 7 13 21 100 101 999 | zero seven thirteen twenty one one hundred one hundred one nine hundred ninety nine
1,234,567 | one million two hundred thirty four thousand five hundred sixty seven
3.14 and .5 and 0.05 | three point one four and point five and zero point zero five
It is -5, not 5-10. | It is minus five , not five to ten .
007 12345678901 | zero zero seven one two three four five six seven eight nine zero one
1,2,3 | one , two , three
6.02e23 | six point zero two times ten to the twenty three
In 1999, 2005, 1900, 1905 and 2024 | In nineteen ninety nine , two thousand five , nineteen hundred , nineteen oh five and twenty twenty four
the 1990s, the '80s, her 30s | the nineteen nineties , the eighties , her thirties
1st 2nd 3rd 12th 20th 101st | first second third twelfth twentieth one hundred first
1/2 cup, 3/4 tsp, 2½ kg, 24/7 | one half cup , three quarters teaspoon , two and one half kilograms , twenty four seven
$1 $5 $1.50 $0.99 $3.00 | one dollar five dollars one dollar and fifty cents ninety nine cents three dollars
£2.01 €20 ¥500 15€ 5 USD | two pounds and one penny twenty euros five hundred yen fifteen euros five dollars
$1,299.99 | one thousand two hundred ninety nine dollars and ninety nine cents
$2.5 million, $10k, $3B | two point five million dollars , ten thousand dollars , three billion dollars
$5-$10/month | five dollars to ten dollars per month
50% or 2.5 %, 10–20% | fifty percent or two point five percent , ten to twenty percent
1 km, 5km, 60 km/h, 2000 m | one kilometer , five kilometers , sixty kilometers per hour , two thousand meters
-3°C, 98.6 °F, 90° | minus three degrees Celsius , ninety eight point six degrees Fahrenheit , ninety degrees
16 GB at 3.2GHz in 30s | sixteen gigabytes at three point two gigahertz in thirty seconds
50 m², 9.8 m/s², a 5-km run | fifty square meters , nine point eight meters per second squared , a five kilometer run
6 ft, 5'10", 3 in a row | six feet , five foot ten , three in a row
10k views in 4K, 7B weights | ten thousand views in four K , seven billion weights
3:45, 9:05 am, 12:00, 18:00 | three forty five , nine oh five A.M. , twelve o'clock , eighteen hundred
at 5pm or 7:00 p.m. today | at five P.M. or seven P.M. today
9am-5pm | nine A.M. to five P.M.
221B Baker St, 72 ㎏ | two hundred twenty one B Baker Street , seventy two kg
1:02:30 and 16:9 | one oh two and thirty seconds and sixteen to nine
2024-03-15 | March fifteenth , twenty twenty four
3/4/2020 or 25/12/99 | March fourth , twenty twenty or December twenty fifth , ninety nine
May 4, 2020; Jan. 1st; Sept 2019 | May fourth , twenty twenty ; January first ; September twenty nineteen
on 3 March or the 4th of July | on the third of March or the fourth of July
Dr. Lee and Mrs. Day, Prof Ng Jr. | Doctor Lee and Missus Day , Professor Ng Junior
St. Paul on Main St. today | Saint Paul on Main Street today
cats vs. dogs, e.g. pugs, etc. Yes | cats versus dogs , for example pugs , et cetera . Yes
No. 5, Fig. 2. No. | number five , figure two . No .
the U.S.A. and J. K. Rowling, Ph.D. | the U.S.A. and J. K. Rowling , P.H.D.
World War II and Henry VIII and I | World War two and Henry the eighth and I
https://www.example.com/a_b/ | W.W.W. dot example dot com slash A. underscore b
(see http://my-site.io?id=42). | see my dash site dot I.O. question mark id equals forty two .
jo.doe@example.org, example.com | jo dot doe at example dot org , example dot com
main.rs in v1.2.3 | main dot rs in version one point two point three
555-123-4567 | five five five , one two three , four five six seven
+44 20 7946 0958 | plus four four , two zero , seven nine four six , zero nine five eight
500-1000 | five hundred to one thousand
2 + 2 = 4, 3 * 5 - 1, x^2 > 0 | two plus two equals four , three times five minus one , x to the power of two greater than zero
R&D, C++, C#, #1, ~5, and/or | R and D , C plus plus , C sharp , number one , about five , and or
COVID-19, MP3, A4, 3x, 4x4 | COVID nineteen , MP three , A. four , three times , four by four
## A **bold** and _quiet_ `word` | A bold and quiet word
- [x] a ~~done~~ item | a done item
> 1. quoted | one . quoted
See [the docs](https://a.b/c_(d) "Title") and ![a cat](cat.png). | See the docs and a cat .
```python | python
snake_case<br>fish &amp; chips | snake case fish and chips
café, naïve, Zoë, Łódź, Straße | cafe , naive , Zoe , Lodz , Strasse
don’t “quote” me — ever… | don't quote me , ever ,
Москва, 北京, π | Moskva , Bei Jing , pi
Great 🎉👍🏽 job ❤️ | Great job
well-known (mostly) fact | well known , mostly , fact
"#;

fn said(text: &str, day_first: bool) -> String {
    let words =
        reading::read(&markup::blank(text), day_first).into_iter().map(|piece| match piece.said {
            Said::Word(word) => word,
            Said::Pause(mark) => mark.into(),
        });
    words.collect::<Vec<_>>().join(" ")
}

fn pronounced(text: &str, accent: Accent, notation: Notation) -> Vec<Word> {
    let english = Language::English { accent, day_first: false };
    english.pronounce(text, notation, &CancelToken::default()).unwrap()
}

fn joined(words: &[Word]) -> String {
    let each = words.iter().map(|word| word.phonemes.chars().chain(word.pause).collect::<String>());
    each.collect::<Vec<_>>().join(" ")
}

#[test]
fn text_is_read_as_a_person_would() {
    let cases = READINGS.trim().lines().map(|line| line.split_once(" | ").unwrap());
    let more = [
        ("| Name | Age |", ", Name , Age ,"),
        ("|---|:-:|", ""),
        (
            "\u{1B}[1;31m$5\u{A0}million\u{1B}[0m, **5** km",
            "five million dollars , five kilometers",
        ),
        ("cafe\u{301} hy\u{AD}phen \u{FEFF}５", "cafe hyphen five"),
    ];
    let wrong: Vec<_> =
        (cases.chain(more).map(|(text, expected)| (text, said(text, false), expected)))
            .filter(|(_, said, expected)| said != expected)
            .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(said("3/4/2020", true), "the third of April , twenty twenty");
}

#[test]
fn words_take_the_sound_that_their_place_gives_them() {
    let cases = [
        ("I have read it", "ˌI hæv ɹˈɛd ɪt."),
        ("to read the end", "tə ɹˈid ði ˈɛnd."),
        ("We record a record", "wi ɹəkˈɔɹd ɐ ɹˈɛkəɹd."),
        ("plan A, the US, NASA", "plˈæn ˈA, ðə jˌuˈɛs, nˈæsə."),
        ("STOP IT NOW", "stˈɑp ɪt nˈW."),
        ("GPUs, Alice's dogs", "ʤˌipˌijˈuz, ˈælɪsɪz dˈɔɡz."),
        ("iPhone, OpenAI, xkcd", "ˈI fˈOn, ˈOpᵊn ˌAˈI, ˌɛkskˌAsˌidˈi."),
        ("water? ", "wˈɔTəɹ?"),
        ("cut here ", "kˈʌt hˈɪɹ,"),
    ];
    let sound = |text| joined(&pronounced(text, Accent::American, Notation::Misaki));
    assert_eq!(cases.map(|(text, _)| sound(text)), cases.map(|(_, sound)| sound));
}

#[test]
fn piper_gets_the_symbols_that_espeak_ng_writes() {
    let cancel = CancelToken::default();
    for (accent, voice, text) in [
        (
            Accent::British,
            "en",
            "water button bird father thought happy here start north judge plant last arrive",
        ),
        (
            Accent::American,
            "en-us",
            "water button bird father thought happy start north food see mouth",
        ),
    ] {
        let upstream = espeak::clauses(voice, text, &cancel).unwrap().expect("install espeak-ng");
        let ours = joined(&pronounced(text, accent, Notation::Espeak));
        assert_eq!(ours, Notation::Espeak.of_espeak(&upstream[0]) + ".");
    }
}

#[test]
fn an_unknown_name_is_guessed_from_its_letters() {
    let guess = |word| letter_rules::guess(word, Accent::American);
    let names = ["tanaka", "blemish", "quorble", "zyke", "chenko"];
    assert_eq!(names.map(guess), ["tənˈækə", "blˈɛmɪʃ", "kwˈɔɹbl", "zˈIk", "ʧˈɛŋkO"]);
    assert_eq!(letter_rules::guess("garver", Accent::British), "ɡˈɑːvə");
}

#[test]
fn words_know_their_place_in_the_text() {
    let text = "**Hi**, Zoë: pay $5 million on [May 4](http://a.b).";
    let words = pronounced(text, Accent::British, Notation::Espeak);
    let written: Vec<_> = words.iter().map(|word| &text[word.bytes.clone()]).collect();
    assert_eq!(written, ["**Hi**,", "Zoë:", "pay", "$5 million", "on", "[May 4](http://a.b)."]);
}

#[test]
fn no_word_of_any_text_is_dropped() {
    let parts: Vec<_> = (READINGS.lines().filter_map(|line| line.split_once(" | ")))
        .flat_map(|(text, _)| text.split_inclusive(|c: char| !c.is_alphanumeric()))
        // These are the markup that hides text.
        .filter(|part| !part.contains([']', '<']) && !part.contains("amp"))
        .chain(["\n", "99999999999999999999999", "ʼ", "ǅ", "٣", "ﬁ", "Ⅷ", "\u{0}", "h", "𝐀"])
        .collect();
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..400 {
        let text: String = (0..12).map(|_| *random.choice(&parts).unwrap()).collect();
        let accent = [Accent::American, Accent::British][round % 2];
        let words = pronounced(&text, accent, Notation::Espeak);
        assert!(words.is_sorted_by(|one, next| one.bytes.end <= next.bytes.start), "{text:?}");
        for (at, _) in text.char_indices().filter(|(_, c)| c.is_alphanumeric() && *c != 'ʼ') {
            assert!(words.iter().any(|word| word.bytes.contains(&at)), "byte {at} of {text:?}");
        }
    }
}

#[test]
fn other_languages_go_through_espeak_ng_as_plain_text() {
    let read = |voice: &str, text| {
        Language::Espeak(voice.into()).pronounce(text, Notation::Espeak, &CancelToken::default())
    };
    let text = "**Bonjour**, le weekend !";
    let words = read("fr", text).unwrap();
    assert_eq!(joined(&words), "bɔ̃ʒˈuʁ, lə- wiːkˈɛnd!");
    assert_eq!(&text[words[2].bytes.clone()], "weekend !");
    assert_eq!(read("es", "-w hola [[x]]").unwrap().len(), 3);
    assert_eq!(read("../en", "a").unwrap_err().kind(), ErrorKind::InvalidInput);
    assert!(read("zzz", "a").unwrap_err().to_string().contains("zzz"));
}
