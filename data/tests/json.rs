//! The JSON reader and printers against independent implementations.

use census_data::Tool;
use census_data::json::{Json, compact};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::value::RawValue;
use serde_json::{Value, json};

fn generate_value() -> impl Strategy<Value = Value> {
    let text = || "[a-c0-2\"\\\\/ \n\u{1}\u{7f}é\u{fb33}😀]{0,12}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        (-999..999, -9..9).prop_map(|(digits, power)| json!(f64::from(digits) * 2f64.powi(power))),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::btree_map(text(), inner, 0..5).prop_map(|members| json!(members)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 600, failure_persistence: None, ..Default::default() })]

    #[test]
    fn serialization_matches_serde(value in generate_value()) {
        let pretty = format!("{value:#}");
        prop_assert_eq!(compact(&pretty).unwrap().get().to_owned(), value.to_string());
        prop_assert_eq!(Json::parse(&pretty).unwrap().to_canonical(), serde_jcs::to_string(&value).unwrap());
    }

    #[test]
    fn mutated_text_is_accepted_exactly_when_serde_accepts_it(
        value in generate_value(), index in any::<prop::sample::Index>(), patch in "[\\[\\]{}:,\"\\\\ue0.+\t-]{0,2}", removed_length in 0..3usize,
    ) {
        let mut text = value.to_string();
        let start = text.floor_char_boundary(index.index(text.len()));
        text.replace_range(start..text.floor_char_boundary(start + removed_length), &patch);
        prop_assert_eq!(Json::parse(&text).is_ok(), serde_json::from_str::<&RawValue>(&text).is_ok(), "{}", text);
    }
}

#[test]
fn javascript_serialization_sorts_integer_keys_and_keeps_last_duplicate() {
    let printed = Json::parse(r#"{"b":1.0,"10":"\u00e9\/\uD800","a":-0,"2":1E21,"b":[1e999]}"#).unwrap().to_js_json();
    assert_eq!(printed, r#"{"2":1e+21,"10":"é/\ud800","b":[null],"a":0}"#);
}

#[test]
fn tool_digest_ignores_formatting_and_distinguishes_values() {
    let digest = |text| Tool::parse(text).unwrap().digest();
    let expected = digest(r#"{"name":"a","inputSchema":{"x":1,"y":"é"}}"#);
    assert_eq!(expected, census_data::Digest::compute(r#"{"inputSchema":{"x":1,"y":"é"},"name":"a"}"#));
    assert_eq!(expected, digest(r#"{"icons":[],"inputSchema":{"y":"\u00e9", "x":1.0},"name":"a","_meta":1}"#));
    for (left, right) in [
        (r#"{"name":"\ud800"}"#, r#"{"name":"\ud801"}"#),
        (r#"{"inputSchema":9007199254740993}"#, r#"{"inputSchema":9007199254740992}"#),
        (r#"{"title":"a","title":"c"}"#, r#"{"title":"b","title":"c"}"#),
    ] {
        assert_ne!(digest(left), digest(right));
    }
}
