# Plans on a pull request, and applies on merge. Save it as .github/workflows/cluster.yml beside cluster.yaml.
# docs/automation.md lists the variable and the secrets that it needs.
name: cluster

on:
  pull_request:
    paths: [cluster.yaml]
  push:
    branches: [main]
    paths: [cluster.yaml]

permissions:
  contents: read

# One apply at a time, and none is cancelled half way.
concurrency:
  group: cluster-${{ github.ref }}
  cancel-in-progress: false

jobs:
  cluster:
    # Pull requests from forks get no secrets.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    defaults:
      run:
        # Named, so that a failure in a pipeline fails the step.
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22

      - name: Install overkube
        env:
          SOURCE: ${{ vars.OVERKUBE_GIT_URL }}
        run: npm install --global "$(npm pack --silent "$SOURCE")"

      - name: Write the credentials
        env:
          CLOUDS_YAML: ${{ secrets.CLOUDS_YAML }}
          SSH_KEY: ${{ secrets.SSH_KEY }}
        run: |
          umask 077
          mkdir -p ~/.config/openstack ~/.ssh
          printf '%s\n' "$CLOUDS_YAML" > ~/.config/openstack/clouds.yaml
          printf '%s\n' "$SSH_KEY" > ~/.ssh/id_ed25519

      - name: Plan
        if: github.event_name == 'pull_request'
        run: overkube plan 2>&1 | tee >(sed 's/^/    /' >> "$GITHUB_STEP_SUMMARY")

      - name: Apply
        if: github.event_name == 'push'
        run: overkube apply --yes
