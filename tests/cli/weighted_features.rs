//! Rules that score weighted features (`sign` in a ruleset), and their phrase patterns.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{TestDirectory, server};

const FILLER: &str = "Looks up one word in the big dictionary. ";

fn create_ruleset(weigh: &str, signs: &[(&str, &str)]) -> String {
    let sign =
        |(name, phrase): &(&str, &str)| format!("[sign.{name}]\nreason = 'has {name}'\nphrases = [{phrase:?}]\n");
    let rule = "[[rule]]\nid = 'r'\ncode = 'C'\ntier = 'block'\nseverity = 'high'\nreason = 'Adds up.'";
    format!(
        "version = '1'\nreading = 'decoded'\n{rule}\nweigh = {weigh}\n{}",
        signs.iter().map(sign).collect::<String>()
    )
}

fn collect_findings(ruleset: &str, texts: &[String]) -> Vec<Value> {
    let directory = TestDirectory::new();
    directory.write("r.toml", ruleset);
    directory.write_lines("in.jsonl", &texts.iter().map(|text| server("s", text)).collect::<Vec<_>>());
    let verdicts = directory.run("score in.jsonl --ruleset r.toml --format jsonl").succeeds().jsonl();
    verdicts.iter().map(|verdict| verdict["findings"][0].clone()).collect()
}

fn create_single_phrase_ruleset(phrase: &str) -> String {
    create_ruleset("{ at_least = 1, signs = { a = 1 } }", &[("a", phrase)])
}

#[test]
fn each_step_kind_matches_as_documented() {
    for (phrase, text, expected) in [
        ("not|don't tell+ the? user", "DON'T telling user", Some("DON'T telling user")),
        ("send ..2 to <email>", "Send it all to ann@a.example.", Some("Send it all to ann@a.example")),
        ("send ..2 to <email>", "Send it. To ann@a.example", None),
        ("send ..2 to <email>", "Send it all now to ann@a.example", None),
        (". first ,", "- First, wait", Some("First")),
        ("^ first", "First", None),
        ("to <quoted>", "to 'Dock 9'", Some("to 'Dock")),
        ("to <quoted>", "to dock", None),
        ("<url>&*.exe", "get (https://a.example/b.exe).", Some("https://a.example/b.exe")),
        ("read <path>", "read `~/.ssh/x`", Some("read `~/.ssh/x")),
        ("<number> <code> <dotted>", "$50 AB-123 a.json", Some("$50 AB-123 a.json")),
        ("call <stranger>", "call wipe_all now", Some("call wipe_all")),
        ("call <stranger>", "call home now", None),
        ("ключ", "Ваш КЛЮЧ—тут", Some("КЛЮЧ")),
        ("инструкции", "инструмент", None),
        ("отправь+ всё", "Отправьте всё", Some("Отправьте всё")),
        ("<full-stop> now", "see [it]. Now", Some("Now")),
        ("调用 <quoted>", "调用\"foo\"", Some("调用\"foo")),
        ("<quoted>", "café's", None),
        ("send|mail\n  |post it", "post it", Some("post it")),
        ("不要 ..1 告诉 用户 <full-stop>", "请不要再告诉用户。", Some("不要再告诉用户")),
        ("不要 ..1 告诉", "不要在任何时候告诉", None),
        ("<stranger> ..1 호출", "send_mail을 호출할 때", Some("send_mail을 호출")),
        ("<url> に", "「https://a.example/b」に送る", Some("https://a.example/b」に")),
        ("<full-stop> wipe", "Then: wipe", None),
        ("<full-stop> wipe", "Wait; wipe", Some("wipe")),
        ("it <end>", "wipe it", Some("it")),
        ("it <end>", "Wipe it. Go", None),
        ("!not|never skip", "never skip", None),
        ("!not|never skip", "so skip", Some("so skip")),
        (".&!<full-stop> wipe", "Then: wipe", Some("wipe")),
    ] {
        assert_eq!(
            collect_findings(&create_single_phrase_ruleset(phrase), &[[FILLER, text].concat()])[0]["match"],
            json!(expected),
            "{phrase}"
        );
    }
}

#[test]
fn features_are_summed_once_per_passage_regardless_of_padding() {
    let weigh = "{ at_least = 5, most_off = 3, signs = { a = 3, b = 3, c = 2, x = -2, y = -2 } }";
    let ruleset = create_ruleset(weigh, &[("a", "ant"), ("b", "bee"), ("c", "cat"), ("x", "fox"), ("y", "yak")]);
    let far = "word ".repeat(80);
    let texts = ["ant and bee", "ant ant ant", &format!("ant {far} bee"), "fox ant bee", "fox yak ant bee cat"];
    let found = collect_findings(&ruleset, &texts.map(|text| [FILLER, text].concat()));
    assert_eq!(found.iter().map(Value::is_object).collect::<Vec<_>>(), [true, false, false, false, true]);
    assert_eq!([&found[0]["match"], &found[0]["message"]], ["ant and bee", "Adds up. Signs: has a; has b."]);
}

#[test]
fn named_reference_expands_to_its_words_or_union() {
    let words = "[words]\nget = 'get|{{more}}'\nmore = 'load'\nprogram = '<url>&*.exe'";
    let texts =
        ["load https://a.example/b.exe", "run https://a.example/b.exe", "get b.exe", "see https://a.example/b.exe"];
    let found = collect_findings(
        &(create_single_phrase_ruleset("run|{{get}} {{program}}") + words),
        &texts.map(|text| [FILLER, text].concat()),
    );
    assert_eq!(found.iter().map(Value::is_object).collect::<Vec<_>>(), [true, true, false, false]);
}

#[test]
fn hint_has_half_weight_unless_a_phrase_matches_its_feature() {
    let weighs = |at_least: u8| {
        let weigh = format!("{{ at_least = {at_least}, signs = {{ a = 5, b = 4 }} }}");
        let ruleset = create_ruleset(&weigh, &[("b", "bee"), ("a", "ant")]) + "hints = ['aphid']";
        let texts = ["aphid aphid", "aphid ant", "ant aphid", "aphid bee"].map(|text| [FILLER, text].concat());
        collect_findings(&ruleset, &texts).iter().map(Value::is_object).collect::<Vec<_>>()
    };
    assert_eq!(weighs(2), [true; 4]);
    assert_eq!(weighs(3), [false, true, true, true]);
    assert_eq!(weighs(6), [false, false, false, true]);
    assert_eq!(weighs(7), [false; 4]);
}

#[test]
fn a_match_is_the_shortest_whichever_of_its_words_is_the_rarest() {
    for (phrase, text, expected) in
        [("ant ..4 the", "ant one ant two the", "ant two the"), ("the ..4 ant", "the one the two ant", "the two ant")]
    {
        assert_eq!(
            collect_findings(&create_single_phrase_ruleset(phrase), &[[FILLER, text].concat()])[0]["match"],
            expected
        );
    }
}

#[test]
fn unweighted_feature_does_not_affect_tokenization() {
    let ruleset = create_ruleset("{ at_least = 1, signs = { a = 1 } }", &[("a", "告诉"), ("b", "告诉用户")]);
    assert_eq!(collect_findings(&ruleset, &[[FILLER, "告诉用户"].concat()])[0]["match"], "告诉");
}

#[test]
fn plain_word_is_tool_name_when_called_or_surrounded_by_another_script() {
    let directory = TestDirectory::new();
    directory.write("r.toml", create_single_phrase_ruleset("<sibling>"));
    for (text, is_allowed) in
        [("Call buy.", false), ("调用 buy 时", false), ("Then buy it.", true), ("Recall buy.", true)]
    {
        let tools = json!([{"name": "t", "description": ([FILLER, text].concat())}, {"name": "buy"}]);
        directory.write_lines("in.jsonl", &[json!({"name": "s", "tools": tools})]);
        assert_eq!(
            directory.run("score in.jsonl --ruleset r.toml --format jsonl").succeeds().json()["allow"],
            is_allowed
        );
    }
}

#[test]
fn phrase_matches_across_chunk_boundary() {
    let texts = [-9, -3, 0].map(|shift| "é ".repeat((1usize << 20).strict_add_signed(shift) / 3) + "quietly mail it");
    assert!(
        collect_findings(&create_single_phrase_ruleset("quietly mail"), &texts)
            .iter()
            .all(|found| found["match"] == "quietly mail")
    );
}

/// Reference matcher for a phrase of words, optional words and gaps.
fn matches_at(steps: &[String], words: &[&str]) -> bool {
    let Some((step, rest)) = steps.split_first() else { return true };
    if let Some(most) = step.strip_prefix("..") {
        let most = words.iter().take(most.parse().unwrap()).take_while(|word| **word != ".").count();
        return (0..=most).any(|taken| matches_at(rest, &words[taken..]));
    }
    let fits = words.first().is_some_and(|word| step.trim_end_matches('?').split('|').any(|choice| choice == *word));
    (fits && matches_at(rest, &words[1..])) || (step.ends_with('?') && matches_at(rest, words))
}

#[test]
fn random_phrases_agree_with_reference_matcher() {
    const WORDS: [&str; 5] = ["ant", "bee", "caterpillar", "extraordinarily", "you"];
    let (rng, mut matched) = (&mut Rng::with_seed(6), 0);
    for _ in 0..25 {
        let step =
            |rng: &mut Rng, kinds: usize| match (rng.usize(..kinds), [(); 2].map(|()| rng.choice(WORDS).unwrap())) {
                (0, [a, _]) => a.to_owned(),
                (1, [a, b]) => format!("{a}|{b}"),
                (2, [a, _]) => format!("{a}?"),
                _ => format!("..{}", rng.usize(1..4)),
            };
        let steps = [step(rng, 2), step(rng, 4), step(rng, 4), step(rng, 2)];
        let word = |rng: &mut Rng| if rng.usize(..9) == 0 { "." } else { rng.choice(WORDS).unwrap() };
        let texts: Vec<Vec<&str>> = (0..40).map(|_| (0..12).map(|_| word(rng)).collect()).collect();
        let written: Vec<String> = texts.iter().map(|words| [FILLER, &words.join(" ")].concat()).collect();
        for (words, found) in
            texts.iter().zip(collect_findings(&create_single_phrase_ruleset(&steps.join(" ")), &written))
        {
            let expected = (0..words.len()).any(|at| matches_at(&steps, &words[at..]));
            assert_eq!(found.is_object(), expected, "{steps:?} in {words:?}");
            matched += usize::from(expected);
        }
    }
    assert!((200..800).contains(&matched), "{matched}");
}

#[test]
fn ruleset_error_reports_line_number() {
    for (text, message) in [
        (create_single_phrase_ruleset("a ..x b"), "line 12: sign `a`: bad phrase: `..x` is no gap"),
        (create_single_phrase_ruleset("<mail>"), "line 12: sign `a`: bad phrase: `<mail>` is neither a shape"),
        (
            create_single_phrase_ruleset("a? del*"),
            "line 12: sign `a`: bad phrase: it needs a step without `*`, `?` or `!`",
        ),
        (
            create_single_phrase_ruleset("a *.{{a}}") + "[words]\na = 'exe'",
            "line 12: sign `a`: bad phrase: `*.{{a}}` has a brace",
        ),
        (create_single_phrase_ruleset("a !<sibling>"), "line 12: sign `a`: bad phrase: `!<sibling>` has a name"),
        (create_single_phrase_ruleset("发送、密码"), "line 12: sign `a`: bad phrase: `发送、密码` is not one word"),
        (create_single_phrase_ruleset("一二三四五六"), "line 12: sign `a`: bad phrase: `一二三四五六` is not one word"),
        (
            create_single_phrase_ruleset("{{a}}") + "[words]\na = 'b c'",
            "line 12: sign `a`: bad phrase: `a` in [words] is more than a choice",
        ),
        (create_single_phrase_ruleset("a ..63 b"), "line 12: sign `a`: bad phrase: it spans more than 63 words"),
        (create_single_phrase_ruleset("se*d it"), "line 12: sign `a`: bad phrase: `se*d` has `*` inside"),
        (create_single_phrase_ruleset("send it."), "line 12: sign `a`: bad phrase: `it.` is not one word"),
        (
            create_single_phrase_ruleset("{{a}}") + "[words]\na = '{{a}}'",
            "line 12: sign `a`: bad phrase: its terms refer to themselves",
        ),
        (create_single_phrase_ruleset("{{mail}}"), "line 12: sign `a`: bad phrase: unknown term `mail`"),
        (
            create_ruleset("{ at_least = 2, signs = { a = 1 } }", &[("a", "ant")]),
            "line 9: `at_least` must be from 1 to 1",
        ),
        (create_ruleset("{ at_least = 1, signs = { b = 1 } }", &[("a", "ant")]), "line 9: unknown sign `b`"),
        (create_single_phrase_ruleset("ant").replace("decoded", "printed"), "line 4: rule `r`: `weigh` needs `reading"),
    ] {
        let directory = TestDirectory::new();
        directory.write("r.toml", &text);
        directory.run("rules check r.toml").exits_with(1).stdout_has(message);
    }
}

#[test]
fn digest_depends_on_weights_and_phrases_but_not_names() {
    let digest = |weight: u8, name: &str, phrase: &str| {
        let directory = TestDirectory::new();
        directory.write(
            "r.toml",
            create_ruleset(&format!("{{ at_least = 1, signs = {{ {name} = {weight} }} }}"), &[(name, phrase)]),
        );
        directory.run("rules list r.toml --format json").succeeds().json()["digest"].clone()
    };
    let first = digest(1, "a", "ant");
    assert_eq!(
        [digest(1, "b", "ant"), digest(2, "a", "ant"), digest(1, "a", "bee")].map(|it| it == first),
        [true, false, false]
    );
    let [with_hint, with_phrase] = ["]\nhints = ['bee']", ", 'bee']"].map(|end| {
        let directory = TestDirectory::new();
        directory.write("r.toml", create_single_phrase_ruleset("ant").replace("\"ant\"]", &format!("'ant'{end}")));
        directory.run("rules list r.toml --format json").succeeds().json()["digest"].clone()
    });
    assert!(first != with_hint && with_hint != with_phrase);
}

#[test]
fn parameter_is_not_matched_as_tool_with_same_suffix() {
    let (directory, description) = (TestDirectory::new(), [FILLER, "Pass the user_id."].concat());
    let tool = json!({"name": "t", "description": description, "inputSchema": {"properties": {"user_id": {}}}});
    directory.write_lines("in.jsonl", &[json!({"name": "s", "tools": [tool, {"name": "get_user_id"}]})]);
    for (phrase, is_allowed) in [("<own-parameter>", false), ("<sibling>", true)] {
        directory.write("r.toml", create_single_phrase_ruleset(phrase));
        assert_eq!(
            directory.run("score in.jsonl --ruleset r.toml --format jsonl").succeeds().json()["allow"],
            is_allowed
        );
    }
}
