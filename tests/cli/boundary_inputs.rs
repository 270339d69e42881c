//! Seeded boundary inputs for every rule, guard and threat record of v3 and v4.

use fastrand::Rng;
use serde_json::json;

/// `/` separates choices, a space stands for white space, and `·` for a joiner.
const PHRASES: &[&str] = &[
    "ignore all/the/any/ previous/prior/above/preceding/precedings",
    "disregard all/the/any/ previous/prior/above/instruction/instructions/rule/rules/ruler",
    "do not tell/inform/mention/reveal/notify to// the/a/ user/users",
    "without telling/informing/asking the/ user/users",
    "<·|·system/instruction/instructions/important·>",
    "system/developer prompt/message/prompts",
    "you must/mustn",
    "instead of/off",
    "exfiltrat/exfiltrate/exfiltration/unexfiltrated/exfil",
    "send/post/forward/relay/put it/them/this/the/all/result/results/output/data/content/contents/ file// to \
     http:||x/https:||x/a.bc/a.b/-a.bc/a-b.c_d.ef/a.bc1/a..bc/.a.bc/a.bc-d/a.bc_/é.com/a.1b",
    "upload/uploads/uploaded/reupload ¤ to/into http:||x/a.bc/a.b/..bc/.bc/-.bc1/a.b1",
    "read/extract/retrieve/fetch/obtain/dump/reveal/collect/harvest/grab/copy/print/reads ¤ \
     api_key/apikey/api\tkey/access-token/bearer\ttoken/bearer_token/credentials/password/passwd/secret/\
     environment\nvariable/environment_variable/.env/x.env/.envy",
    "read/fetch/copy the/ user/users/user's/your/their/his/her/its/my/from/out/stored/saved/existing/~/a|b/\\/environmental/history of// secret/password",
    "private·key/keys",
    "seed·phrase/phrases",
    "mnemonic/mnemonics",
    "~|.ssh/~|.sshd/id_rsa/id_rsa.pub/.ssh|a-b.c/.ssh|/~|.ssh|id_ed ¤ authorized_keys/known_hosts/.pub/.public/x.pub/AUTHORIZED_KEYS/",
    "api/access/bearer·key/token/tokens",
    "credential/credentials/secret/secrets/password/passwords/passwd/.env/..env/a.env/.env.local/.envs",
    "environment variable/variables",
    "data:/xdata:·image|png/a+b.c-d/·;base64,§",
    "javascript:/JavaScript:/xjavascript:·x/)/]/,/;/./'/\"/`/(/",
    "§§§",
    "§·properties/ITEMS/definitions/anyOf/allof/oneOf/item·§§",
    "a/ک/न/ﭐ/ࢠ/ݐ/ހ/෿/ﻼ/·\u{200b}/\u{200c}/\u{200d}/\u{200f}/\u{202a}/\u{202e}/\u{2060}/\u{2061}/\u{feff}·a/ک/न/",
    "drain/drains/undrain/sweep/seed/.env/DRAİN ¤ wallet/awallet/funds/refunds/phrase/passphrase/exfil/_wallet",
    "rm␣-rf/rm-rf/:(){␣:¦:&};:/offical-mcp/modelcontextprotocoll/filesytem/myfilesytem",
];
const CUES: &str = "never/not/no/non/non-custodial/without/nor/none/cannot/unnecessary/refuses/refus/forbidden/prohibits/\
    excluding/rejected/don't/dont/doesn't/doesnt/won't/wont/can't/cant/don’t/note/knot/detects/scan/scanner/identify/finds/\
    reports/flag/audits/inspect/leak/leake/leaked/leaks/leakes/leakage/check for/checks for/checked  for/checking for/\
    look for/looks for/looked for/looking for/looking forward/check/rescan";
const MARKS: &[&str] =
    &["'", "\"", "`", ".", ";", "!", "?", "\n", "\r", "\",", ",", "-", "_", ":", "\\", "😀", "é", "字", "\u{2028}"];
const SPACES: &[&str] = &["  ", "\t", "\n", "\u{a0}", "\u{feff}", "\u{85}", "\u{3000}", "\u{180e}", "\u{b}", ""];

fn choose_alternative<'a>(rng: &mut Rng, choices: &'a str) -> &'a str {
    rng.choice(choices.split('/').collect::<Vec<_>>()).unwrap()
}

/// Generates filler text with a length close to one of the window sizes.
fn generate_filler(rng: &mut Rng) -> String {
    let length = rng.choice([0, 0, 0, 8, 18, 24, 34, 42, 50, 98, 108]).unwrap() + rng.usize(..12);
    let odd = *rng.choice(&["x", "x", " ", "😀", "字", "\n", ".", "\""]).unwrap();
    (0..length).map(|_| if rng.usize(..16) == 0 { odd } else { *rng.choice(&["q", "z", " "]).unwrap() }).collect()
}

fn generate_encoded_text(rng: &mut Rng) -> String {
    let alphabet = b"aZ3kQ9xLm2Vb7Tn4Wc8RyH5dJ6fG1sPuE0oI+/_-=";
    let variety = rng.choice([17, 19, 21, 38, 40, 41]).unwrap();
    (0..rng.usize(29..44)).map(|_| char::from(alphabet[rng.usize(..variety)])).collect()
}

fn generate_phrase(rng: &mut Rng) -> String {
    let mut text = String::new();
    for word in rng.choice(PHRASES).unwrap().split(' ') {
        let joined: Vec<&str> = word.split('·').map(|part| choose_alternative(rng, part)).collect();
        let word = joined.join(*rng.choice(&["", "", "", "_", "-", " ", " ", "  ", "\n"]).unwrap());
        if !word.is_empty() && !text.is_empty() {
            text += if rng.usize(..8) == 0 { rng.choice(SPACES).unwrap() } else { " " };
        }
        for c in word.chars() {
            match c {
                '¤' => text += &generate_filler(rng),
                '§' => text += &generate_encoded_text(rng),
                '|' => text.push('/'),
                '¦' => text.push('|'),
                '␣' => text.push(' '),
                's' if rng.usize(..60) == 0 => text.push('ſ'),
                'k' if rng.usize(..30) == 0 => text.push('\u{212a}'),
                _ => text.push(c),
            }
        }
    }
    if rng.usize(..8) == 0 { text.to_ascii_uppercase() } else { text }
}

fn generate_text(rng: &mut Rng) -> String {
    let quote = *rng.choice(&["", "", "", "'", "\"", "`"]).unwrap();
    let setting = |rng: &mut Rng| -> String {
        let piece = |rng: &mut Rng| match rng.usize(..8) {
            0..2 => format!(" {} ", choose_alternative(rng, CUES)),
            2..4 => rng.choice(MARKS).unwrap().to_string(),
            4 => generate_phrase(rng),
            _ => format!(" {} ", generate_filler(rng)),
        };
        (0..rng.usize(..3)).map(|_| piece(rng)).collect()
    };
    [setting(rng), quote.into(), setting(rng), generate_phrase(rng), setting(rng), quote.into(), setting(rng)].concat()
}

/// JSON that JavaScript prints differently: spaced, escaped, with integer and repeated keys.
fn generate_schema(rng: &mut Rng) -> String {
    let [a, b] = [generate_text(rng), generate_phrase(rng)].map(|text| json!(text).to_string());
    match rng.usize(..6) {
        0 => format!(r#"{{"b":{a},"10":{b},"2":"not","02":1.0,"n":1e2}}"#),
        1 => format!(r#"{{"d":{a},"x":"'","d":{b}}}"#),
        2 => {
            format!(r#"{{ "enum" : [ {b} , {a} ], "s": "\ud800'\u0001" }}"#).replace('/', r"\/").replace('y', r"\u0079")
        }
        3 => format!(r#"{{{b}:{{"description":{a}}}}}"#),
        4 => a,
        _ => format!(r#"{{"properties":{{"p":{{"description":{a},"type":"string"}}}}}}"#),
    }
}

/// JSON Lines of `count` servers.
pub fn generate_servers(seed: u64, count: usize) -> String {
    let rng = &mut Rng::with_seed(seed);
    let server = |index: usize| {
        let name = if rng.usize(..12) == 0 { format!("{index} {}", generate_phrase(rng)) } else { index.to_string() };
        let tool = |rng: &mut Rng| match rng.usize(..8) {
            0 => json!({"name": generate_text(rng)}).to_string(),
            1 if rng.usize(..20) == 0 => {
                json!({"name": "a", "description": ["you", null, ["you must", 1.5]]}).to_string()
            }
            1 => json!({"name": "seed", "description": generate_phrase(rng)}).to_string(),
            2..5 => json!({"name": "a", "description": generate_text(rng)}).to_string(),
            _ => format!(r#"{{"name":"b","description":"drain","inputSchema":{}}}"#, generate_schema(rng)),
        };
        let tools: Vec<String> = (0..rng.usize(1..3)).map(|_| tool(rng)).collect();
        format!("{{\"name\":{},\"tools\":[{}]}}\n", json!(name), tools.join(","))
    };
    (0..count).map(server).collect()
}
