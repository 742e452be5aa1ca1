//! System messages reach every template, wherever they stand.

use lariat::{Message, Part, Role, Tool};
use lariat_fixtures::{CHATML, Parrot};
use serde_json::json;

use crate::support::conversations::{CONVERSATIONS, conversation, prompt_tokens};
use crate::support::*;
use crate::templates::on_every_chat_template;

#[test]
fn no_real_template_loses_or_refuses_one() {
    let (engine, _file) = parrot_with(&Parrot::saying(["ok"]), |config| config.context(16));
    let clock = Tool::new("clock", "The time.", json!({ "type": "object", "properties": {} }));
    on_every_chat_template(|template| {
        for roles in CONVERSATIONS {
            let mut options = greedy(1).template(template);
            options.tools.extend(roles.contains('c').then(|| clock.clone()));
            let count = |messages| {
                prompt_tokens(&engine, messages, &options)
                    .map_err(|error| format!("{roles}: {error}"))
            };
            let (padded, padding) = conversation(roles, true);
            let (long, short) = (count(padded)?, count(conversation(roles, false).0)?);
            if long != short + padding {
                return Err(format!("{roles}: {short} tokens became {long}, not {padding} more"));
            }
        }
        Ok(())
    });
}

#[test]
fn they_stay_in_place_or_are_merged_or_open_the_first_user_message() {
    let chat = [Message::system("A"), Message::user("b"), Message::system("C"), Message::user("d")];
    let only =
        |condition: &str| CHATML.replace("in messages", &format!("in messages if {condition}"));
    let refusing = format!(
        "{{% for m in messages[1:] if m.role == 'system' %}}{{{{ raise_exception('No') }}}}{{% endfor %}}{CHATML}"
    );
    let (engine, _file) = parrot(&Parrot::saying(["ok"]));
    for (template, turns) in [
        (CHATML.to_owned(), &["system\nA", "user\nb", "system\nC", "user\nd"][..]),
        (refusing, &["system\nA\n\nC", "user\nb\n\nd"]),
        (only("m.role != 'system'"), &["user\nA\n\nC\n\nb\n\nd"]),
    ] {
        let turns: String =
            turns.iter().map(|turn| format!("<|im_start|>{turn}<|im_end|>\n")).collect();
        assert_prompt(
            &engine,
            &chat,
            &greedy(1).template(template),
            &(turns + "<|im_start|>assistant\n"),
        );
    }
}

#[test]
fn text_parts_are_joined_by_a_line_break() {
    let parts = ["", "Summarise", "The text"].map(|text| Part::Text(text.into()));
    let message = Message::from_parts(Role::User, parts);
    assert_eq!(message.text(), "SummariseThe text");
    let expected = "<|im_start|>user\nSummarise\nThe text<|im_end|>\n<|im_start|>assistant\n";
    for recipe in [Parrot::saying(["ok"]), Parrot::agent(["ok"])] {
        assert_prompt(&parrot(&recipe).0, std::slice::from_ref(&message), &greedy(1), expected);
    }
}
