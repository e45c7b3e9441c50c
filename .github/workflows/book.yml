# Before the first run, open the repository's Settings > Pages, and set Source to GitHub Actions.
name: Test, build and publish

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      MCCPRS_DATA: ${{ github.workspace }}/.data
      MCCPRS_REQUIRE_ALL: "1"
      MCCPRS_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/cache@v5
        with:
          path: .data
          key: public-data-${{ hashFiles('data_manifest/downloads.tsv') }}
      - run: make setup
      # A failed download stops the run here, so a book without its real data is never published.
      - run: .venv/bin/mccprs download
      - run: make book
      - run: make test
      - run: make pdf && cp _build/book.pdf _build/html/
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
