//! The spoken languages that speech models name.

/// Each entry is a name, then the codes and other names that stand for it.
const LANGUAGES: &str = "\
    afrikaans:af,albanian:sq,amharic:am,arabic:ar,armenian:hy,assamese:as,azerbaijani:az,\
    bashkir:ba,basque:eu,belarusian:be,bengali:bn,bosnian:bs,breton:br,bulgarian:bg,\
    burmese:my:myanmar,cantonese:yue,catalan:ca,chinese:zh:mandarin,croatian:hr,czech:cs,\
    danish:da,dutch:nl,english:en,estonian:et,faroese:fo,filipino:fil:tl:tagalog,finnish:fi,\
    french:fr,galician:gl,georgian:ka,german:de,greek:el,gujarati:gu,haitian creole:ht:haitian,\
    hausa:ha,hawaiian:haw,hebrew:he,hindi:hi,hungarian:hu,icelandic:is,indonesian:id,italian:it,\
    japanese:ja,javanese:jv:jw,kannada:kn,kazakh:kk,khmer:km,korean:ko,lao:lo,latin:la,\
    latvian:lv,lingala:ln,lithuanian:lt,luxembourgish:lb,macedonian:mk,malagasy:mg,malay:ms,\
    malayalam:ml,maltese:mt,maori:mi,marathi:mr,mongolian:mn,nepali:ne,norwegian:no:nb,\
    nynorsk:nn,occitan:oc,pashto:ps,persian:fa,polish:pl,portuguese:pt,punjabi:pa,romanian:ro,\
    russian:ru,sanskrit:sa,serbian:sr,shona:sn,sindhi:sd,sinhala:si,slovak:sk,slovenian:sl,\
    somali:so,spanish:es,sundanese:su,swahili:sw,swedish:sv,tajik:tg,tamil:ta,tatar:tt,\
    telugu:te,thai:th,tibetan:bo,turkish:tr,turkmen:tk,ukrainian:uk,urdu:ur,uzbek:uz,\
    vietnamese:vi,welsh:cy,yiddish:yi,yoruba:yo";

/// The lower-case English name for a name or a code, such as `French`, `fr` or `fr-CA`.
///
/// No model knows every one of them, so each checks the name against its own.
pub fn language_name(given: &str) -> Option<&'static str> {
    let given = given.trim().split(['-', '_']).next()?.to_lowercase();
    let entry = LANGUAGES.split(',').find(|entry| entry.split(':').any(|word| word == given))?;
    entry.split(':').next()
}

#[test]
fn names_codes_and_regions_lead_to_one_name() {
    for given in ["fil", "TL", "Tagalog", " fil-PH "] {
        assert_eq!(language_name(given), Some("filipino"));
    }
    assert_eq!(language_name("Haitian Creole"), Some("haitian creole"));
    assert_eq!([language_name(""), language_name("klingon"), language_name("e")], [None; 3]);
}
