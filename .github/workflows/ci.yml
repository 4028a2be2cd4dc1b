name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - {java: 17, postgres: 14}
          - {java: 25, postgres: 18}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: ${{ matrix.java }}
          cache: maven
      - run: scripts/lint-console
      - run: mvn --batch-mode --no-transfer-progress verify -Ptestcontainers -Dpostgres.image=postgres:${{ matrix.postgres }}
