title: Chinese dependency parsing with translation-constrained reranking

env:
  # A local copy of the corpora, to read in place of the downloads (see docs/data.md).
  data: BITRERANK_DATA

directories: [assets]

# Setting BITRERANK_DATA makes every asset `extra`, so that nothing is downloaded.
assets:
  - dest: assets/treebanks/UD_Chinese-GSD/zh_gsd-ud-train.conllu
    description: UD Chinese GSD, train (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Chinese-GSD/r2.15/zh_gsd-ud-train.conllu
    checksum: "945b28229a19cb263f048599c7f90cfe"
    extra: ${env.data}
  - dest: assets/treebanks/UD_Chinese-GSD/zh_gsd-ud-dev.conllu
    description: UD Chinese GSD, dev (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Chinese-GSD/r2.15/zh_gsd-ud-dev.conllu
    checksum: "902a252db439726765c06b73d22c138b"
    extra: ${env.data}
  - dest: assets/treebanks/UD_Chinese-GSD/zh_gsd-ud-test.conllu
    description: UD Chinese GSD, test (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Chinese-GSD/r2.15/zh_gsd-ud-test.conllu
    checksum: "7e039a2d8391beaf1d73b1552bea703a"
    extra: ${env.data}
  - dest: assets/treebanks/UD_Chinese-GSDSimp/zh_gsdsimp-ud-dev.conllu
    description: UD Chinese GSDSimp, dev (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Chinese-GSDSimp/r2.15/zh_gsdsimp-ud-dev.conllu
    checksum: "07dd45d5dd196417d376fcd43d2757f6"
    extra: ${env.data}
  - dest: assets/treebanks/UD_Chinese-GSDSimp/zh_gsdsimp-ud-test.conllu
    description: UD Chinese GSDSimp, test (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Chinese-GSDSimp/r2.15/zh_gsdsimp-ud-test.conllu
    checksum: "3d3cab8f5efb484a906c66b5a9985b0c"
    extra: ${env.data}
  - dest: assets/treebanks/UD_Chinese-PUD/zh_pud-ud-test.conllu
    description: UD Chinese PUD, test (CC BY-SA 3.0)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Chinese-PUD/r2.17/zh_pud-ud-test.conllu
    checksum: "fbd2f6f5fb2c72e73460fbcfb9001c87"
    extra: ${env.data}
  - dest: assets/bitext/flores200-devtest.zh
    description: FLORES-200 devtest, Chinese (CC BY-SA)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/datasets/facebook/flores/flores200_dataset/devtest/zho_Hans.devtest
    checksum: "f7320e88e33772ac47ef19d264ff4f55"
    extra: ${env.data}
  - dest: assets/bitext/flores200-devtest.en
    description: FLORES-200 devtest, English (CC BY-SA)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/datasets/facebook/flores/flores200_dataset/devtest/eng_Latn.devtest
    checksum: "3c4b2d9011e62b118882f431a5acb91c"
    extra: ${env.data}
  - dest: assets/bitext/ntrex.zh
    description: NTREX-128, Chinese (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/datasets/microsoft/ntrex/NTREX/NTREX-128/newstest2019-ref.zho_Hans.txt
    checksum: "ee07011217582325563a3d73f4761e9b"
    extra: ${env.data}
  - dest: assets/bitext/ntrex.en
    description: NTREX-128, English (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/datasets/microsoft/ntrex/NTREX/NTREX-128/newstest2019-src.eng.txt
    checksum: "cfc71f462c1b77d30679497f61503d67"
    extra: ${env.data}
  - dest: assets/bitext/tico19.zh
    description: TICO-19 test, Chinese (CC0)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/eng-zho/tico19-test.zho
    checksum: "a5b546a0a86110c1117d46f6ee1f26a6"
    extra: ${env.data}
  - dest: assets/bitext/tico19.en
    description: TICO-19 test, English (CC0)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/eng-zho/tico19-test.eng
    checksum: "22409a0130758184c49bf9a7deb49463"
    extra: ${env.data}
  - dest: assets/bitext/mlqe-pe-train.tar.gz
    description: MLQE-PE post-edits, train (CC0)
    url: https://raw.githubusercontent.com/sheffieldnlp/mlqe-pe/2a670a1140416cf80507b5a829659383c878feb8/data/post-editing/train/en-zh-train.tar.gz
    checksum: "7ee81ffbcca7d0226b2b8551264b4900"
    extra: ${env.data}
  - dest: assets/bitext/mlqe-pe-dev.tar.gz
    description: MLQE-PE post-edits, dev (CC0)
    url: https://raw.githubusercontent.com/sheffieldnlp/mlqe-pe/2a670a1140416cf80507b5a829659383c878feb8/data/post-editing/dev/en-zh-dev.tar.gz
    checksum: "c912d4cbba3da18af09a1798ab149e68"
    extra: ${env.data}
  - dest: assets/bitext/mlqe-pe-test.tar.gz
    description: MLQE-PE post-edits, test (CC0)
    url: https://raw.githubusercontent.com/sheffieldnlp/mlqe-pe/2a670a1140416cf80507b5a829659383c878feb8/data/post-editing/test/en-zh-test.tar.gz
    checksum: "4d53721e75096da63d98451ed2e8302f"
    extra: ${env.data}
  - dest: assets/bitext/tatoeba.zip
    description: Tatoeba, a copy of the manythings.org export of 2021-01-24 (CC BY 2.0 FR)
    url: https://raw.githubusercontent.com/tongsun99/nlp-task/dfd704d26d35b027116faac9d36d5d22915eff9b/cmn-eng.zip
    checksum: "f2f19ced9d9afbb3f563b0e646cbfc38"
    extra: ${env.data}
  # GitHub does not keep the bytes of an archive stable, so `prepare` checks the files inside it.
  - dest: assets/bitext/pydocs.tar.gz
    description: The Python 3.13 documentation in Chinese (CC0; the English, PSF licence)
    url: https://codeload.github.com/python/python-docs-zh-cn/tar.gz/693cf6be2bc17f3d50ee21fe207c6964f3fab130
    extra: ${env.data}

commands:
  - name: prepare
    help: Clean the treebanks and the bitext, and keep held-out sentences out of training
    script:
      - python -m spacy_bitrerank.workflows.corpora corpus
    deps: [assets]
    outputs: [corpus/treebank, corpus/bitext]
