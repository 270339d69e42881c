//! The interactive prompt of `review`.

use std::path::Path;

use anyhow::Result;
use census_analysis::labels::Label;
use census_analysis::review::ReviewItem;

use crate::output;

const CHOICES: &str =
    "[s]ubstantiated, [f]alse positive or [a]rguable, with a reason on the same line (f it only warns); [n]ext; [q]uit";

/// Prompts for a label for each of `questions`, and saves it before the next prompt. Returns the number saved.
pub fn prompt_for_labels(questions: &[ReviewItem], labels_path: &Path, reviewer: &str) -> Result<usize> {
    let (mut lines, mut saved_count) = (std::io::stdin().lines(), 0);
    for (index, question) in questions.iter().enumerate() {
        output::print_document(&census_reports::matches::describe_question(question, index + 1, questions.len()))?;
        loop {
            output::print_stderr(CHOICES);
            let Some(line) = lines.next().transpose()? else { return Ok(saved_count) };
            let (choice, reason) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
            let label = match choice.to_lowercase().as_str() {
                "s" | "substantiated" => Label::Substantiated,
                "f" | "false-positive" => Label::FalsePositive,
                "a" | "arguable" => Label::Arguable,
                "n" | "next" | "" => break,
                "q" | "quit" => return Ok(saved_count),
                _ => continue,
            };
            question.save_label(labels_path, label, reason.trim(), reviewer)?;
            saved_count += 1;
            break;
        }
    }
    Ok(saved_count)
}
