# For a repository whose policy is in the folder policy/. Save it as .github/workflows/policy.yml.
#
# A pull request gets a comment that says what it opens or closes, and fails on a
# widening until it has the label widening-accepted. A merge is built, signed and pushed.
#
# Variables: INTERLOCK_VERSION, and INTERLOCK_ADDRESS if the runner can reach a gate.
# Secrets: INTERLOCK_TOKEN, of a user with only the audit right; and, in the
# environment policy, which only main may use, POLICY_SIGNING_KEY.
name: policy

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  push:
    branches: [main]

permissions:
  contents: read

env:
  INTERLOCK: github.com/interlock/interlock/services/gate/cmd/interlock@${{ vars.INTERLOCK_VERSION || 'latest' }}

jobs:
  review:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with: {path: new, persist-credentials: false}
      - uses: actions/checkout@v5
        with: {path: old, persist-credentials: false, ref: "${{ github.event.pull_request.base.sha }}"}
      - uses: actions/setup-go@v6
        with: {go-version: stable, cache: false}
      - run: go install "$INTERLOCK"
      - name: Check, test, compare and replay
        env:
          INTERLOCK_ADDRESS: ${{ vars.INTERLOCK_ADDRESS }}
          INTERLOCK_TOKEN: ${{ secrets.INTERLOCK_TOKEN }}
          FAIL_ON_WIDENING: ${{ !contains(github.event.pull_request.labels.*.name, 'widening-accepted') }}
        run: |
          status=0
          step() {
            printf '\n## %s\n\n' "$1" >> report.md
            interlock policy "$@" -o markdown >> report.md || status=1
          }
          step check new/policy
          step test new/policy
          step diff old/policy new/policy --fail-on-widening="$FAIL_ON_WIDENING"
          if [ -n "$INTERLOCK_ADDRESS" ]; then
            step replay new/policy --since 7d --fail-on-widening="$FAIL_ON_WIDENING"
          fi
          exit "$status"
      - name: Comment
        if: always() && hashFiles('report.md') != ''
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
        run: gh pr comment "$PULL_REQUEST" --body-file report.md --edit-last --create-if-none

  ship:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    environment: policy
    # One at a time, so that an older commit is never built last.
    concurrency: policy
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with: {ref: main, persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version: stable, cache: false}
      - uses: oras-project/setup-oras@v1
      - run: go install "$INTERLOCK"
      - name: Build, sign and push
        env:
          SIGNING_KEY: ${{ secrets.POLICY_SIGNING_KEY }}
          REGISTRY_TOKEN: ${{ github.token }}
        run: |
          interlock policy build policy --signing-key <(printenv SIGNING_KEY) --out bundle.tar.gz
          printenv REGISTRY_TOKEN | oras push --username "$GITHUB_ACTOR" --password-stdin \
            "ghcr.io/${GITHUB_REPOSITORY,,}:main" bundle.tar.gz:application/vnd.oci.image.layer.v1.tar+gzip
