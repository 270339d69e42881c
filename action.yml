name: mcp-census ruleset gate
description: Checks a pull request's ruleset, compares it with its base's on a snapshot of MCP servers, and fails on regressions.
branding:
  icon: shield
  color: blue

inputs:
  ruleset:
    description: Path of the ruleset in the checked-out repository.
    required: true
  snapshot:
    description: Path or URL of a tar archive of a snapshot, or the path of a snapshot directory or a file of servers.
    required: true
  snapshot-digest:
    description: The `digest` in the snapshot's manifest.json. Required with a URL.
  binary:
    description: Path or URL of an mcp-census binary for this runner.
    required: true
  binary-sha256:
    description: The binary's SHA-256, in hex. Required with a URL.
  labels:
    description: Path of a labels file.
  attacks:
    description: Path of an attack set.
  fail-on:
    description: >-
      Gates and budgets, such as `newly-blocked=3,lost-detection`, or `none` to report only.
      The default is every gate that the other inputs allow, with no budget.
  base:
    description: The commit that holds the ruleset before the change.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  base-if-new:
    description: >-
      A built-in name or a path to compare with when the base commit lacks the ruleset. Without it, a renamed ruleset is
      compared with its old file; for a new one, the default gates are skipped and gates named in `fail-on` are an error.
  comment:
    description: Whether to keep a comment on the pull request, `true` or `false`. Needs write access to pull requests.
    default: "true"

runs:
  using: composite
  steps:
    - name: Compare the ruleset with its base
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/run"'
      env:
        CENSUS_RULESET: ${{ inputs.ruleset }}
        CENSUS_SNAPSHOT: ${{ inputs.snapshot }}
        CENSUS_SNAPSHOT_DIGEST: ${{ inputs.snapshot-digest }}
        CENSUS_BINARY: ${{ inputs.binary }}
        CENSUS_BINARY_SHA256: ${{ inputs.binary-sha256 }}
        CENSUS_LABELS: ${{ inputs.labels }}
        CENSUS_ATTACKS: ${{ inputs.attacks }}
        CENSUS_FAIL_ON: ${{ inputs.fail-on }}
        CENSUS_BASE: ${{ inputs.base }}
        CENSUS_BASE_IF_NEW: ${{ inputs.base-if-new }}
        CENSUS_COMMENT: ${{ inputs.comment }}
        CENSUS_PULL_REQUEST: ${{ github.event.pull_request.number }}
        GH_TOKEN: ${{ github.token }}
