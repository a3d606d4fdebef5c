title: Chinese dependency parsing with translation-constrained reranking

vars:
  corpora: --paths.train corpus/treebank/train.conllu --paths.dev corpus/treebank/dev.conllu
  distilled: --paths.train corpus/distilled/base.conllu --paths.dev corpus/treebank/dev.conllu
  rerank: python -m spacy train configs/rerank.cfg
  over_base: >-
    --paths.train corpus/treebank/train.conllu --paths.dev corpus/treebank/dev.conllu
    --paths.segmenter training/segmenter/model-best --paths.translator training/translator
  experiment: python -m spacy_bitrerank.workflows.experiments
  mt: python -m spacy_bitrerank.cli mt
  fr_en: >-
    corpus/fr-en/train.fr corpus/fr-en/train.en --source-lang fr --target-lang en
    --dev-source corpus/fr-en/dev.fr --dev-target corpus/fr-en/dev.en
    --lm-order 4 --per-source 20 --min-gapped 2 --rare-words 2
  zh_en: >-
    corpus/zh-en/train.zh corpus/zh-en/train.en --source-lang zh --target-lang en
    --dev-source corpus/zh-en/dev.zh --dev-target corpus/zh-en/dev.en
    --lm-order 4 --per-source 20 --min-gapped 2 --rare-words 2
    --segmenter training/segmenter/model-best
  quick_corpora: >-
    --paths.train corpus/quick/treebank/train.conllu --paths.dev corpus/quick/treebank/dev.conllu
  quick_steps: --training.max_steps 45 --training.eval_frequency 45
  quick_rerank: >-
    python -m spacy train configs/rerank.cfg
    --paths.train corpus/quick/treebank/train.conllu --paths.dev corpus/quick/treebank/dev.conllu
    --paths.segmenter training/quick/segmenter/model-best
    --paths.translator training/quick/translator --paths.cache training/quick/jackknife
    --corpora.train.folds 2 --training.max_epochs 4
  small_base: >-
    python -m spacy train configs/graph-base.cfg --components.tok2vec.model.width 256
    --components.tok2vec.model.depth 2 --components.tok2vec.model.embed.width 128
    --components.parser.model.sibling_width 0
  small_reranker: >-
    python -m spacy train configs/contextual-spaced.cfg --vars.base_width 256
    --components.bitrerank.model.width 128 --components.bitrerank.model.depth 1
  english: >-
    --nlp.lang en --vars.target_lang fr --paths.base training/english/base/model-best
    --paths.train corpus/english/reranker.conllu --paths.dev corpus/english/dev.conllu
    --training.max_steps 400 --training.eval_frequency 200
    --components.bitrerank.translator.@misc spacy_bitrerank.NeuralTranslator.v1
    --components.bitrerank.translator.model google-t5/t5-small
    --components.bitrerank.translator.beams 1 --components.bitrerank.translator.bfloat16 true
    --components.bitrerank.translator.cache training/english/cache
    --components.bitrerank.aligner.@misc spacy_bitrerank.EncoderAligner.v1
    --components.bitrerank.aligner.cache training/english/cache
  czech_base: >-
    --nlp.lang cs --paths.train corpus/czech/base.conllu --paths.dev corpus/czech/dev.conllu
    --training.max_steps 500
  parser_steps: --training.max_steps 2400 --training.eval_frequency 800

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
  - dest: assets/treebanks/UD_English-EWT/en_ewt-ud-train.conllu
    description: UD English EWT, train (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/15d613d8447b3478787d4c278730a1e48a945efb/en_ewt-ud-train.conllu
    checksum: "fa9865539033efcf99ea90f8b93d6646"
    extra: ${env.data}
  - dest: assets/treebanks/UD_English-EWT/en_ewt-ud-dev.conllu
    description: UD English EWT, dev (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/15d613d8447b3478787d4c278730a1e48a945efb/en_ewt-ud-dev.conllu
    checksum: "cb1da95ff28a449cb9bc286c922e15e1"
    extra: ${env.data}
  - dest: assets/treebanks/UD_English-EWT/en_ewt-ud-test.conllu
    description: UD English EWT, test (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/15d613d8447b3478787d4c278730a1e48a945efb/en_ewt-ud-test.conllu
    checksum: "01630da0129f8600ef761dbcfd18b9e2"
    extra: ${env.data}
  - dest: assets/treebanks/UD_Czech-CLTT/cs_cltt-ud-train.conllu
    description: UD Czech CLTT, train (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Czech-CLTT/a0cfb23c6c2161f6e7712e1009c35e9a87448b3f/cs_cltt-ud-train.conllu
    checksum: "4957e8493b5cdf9126ea7a2bdf1a02e3"
    extra: ${env.data}
  - dest: assets/treebanks/UD_Czech-CLTT/cs_cltt-ud-dev.conllu
    description: UD Czech CLTT, dev (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Czech-CLTT/a0cfb23c6c2161f6e7712e1009c35e9a87448b3f/cs_cltt-ud-dev.conllu
    checksum: "d28d68836b36470d2bdcc28a2f67802e"
    extra: ${env.data}
  - dest: assets/treebanks/UD_Czech-CLTT/cs_cltt-ud-test.conllu
    description: UD Czech CLTT, test (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_Czech-CLTT/a0cfb23c6c2161f6e7712e1009c35e9a87448b3f/cs_cltt-ud-test.conllu
    checksum: "0b139cdb13603fcf24b148d0c50d2e76"
    extra: ${env.data}
  - dest: assets/treebanks/UD_French-Sequoia/fr_sequoia-ud-train.conllu
    description: UD French Sequoia, train (LGPL-LR)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_French-Sequoia/f5b049600c89d2cf15ebbec860f75d703884d32b/fr_sequoia-ud-train.conllu
    checksum: "f94ba492f910c9ab867a3f67b472dd2c"
    extra: ${env.data}
  - dest: assets/treebanks/UD_French-Sequoia/fr_sequoia-ud-dev.conllu
    description: UD French Sequoia, dev (LGPL-LR)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_French-Sequoia/f5b049600c89d2cf15ebbec860f75d703884d32b/fr_sequoia-ud-dev.conllu
    checksum: "5c606f80b13ca6935ad74b7459c54b3c"
    extra: ${env.data}
  - dest: assets/treebanks/UD_French-Sequoia/fr_sequoia-ud-test.conllu
    description: UD French Sequoia, test (LGPL-LR)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_French-Sequoia/f5b049600c89d2cf15ebbec860f75d703884d32b/fr_sequoia-ud-test.conllu
    checksum: "cd00903569177b97a42bf4e4b7143db3"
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
  # Additions for the bundled translator. `prepare` leaves out any that it cannot find.
  - dest: assets/bitext/flores200-dev.zh
    description: FLORES-200 dev, Chinese (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/common-parallel-corpora/common-parallel-corpora/dbc2cd91df89c52dffe899efe7ea4dff63e172fc/data/common-parallel-corpora/flores-200-dev/zho_Hans.dev
    checksum: "b96bf0b218d7474b567f3c3a636d087e"
    extra: ${env.data}
  - dest: assets/bitext/flores200-dev.en
    description: FLORES-200 dev, English (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/common-parallel-corpora/common-parallel-corpora/dbc2cd91df89c52dffe899efe7ea4dff63e172fc/data/common-parallel-corpora/flores-200-dev/eng_Latn.dev
    checksum: "efce978b8c3d02f079aa3412d02311b8"
    extra: ${env.data}
  - dest: assets/bitext/ntrex-hant.zh
    description: NTREX-128, the translation in traditional script (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/datasets/microsoft/ntrex/NTREX/NTREX-128/newstest2019-ref.zho_Hant.txt
    checksum: "7960047ac74d8b6535226729975391c5"
    extra: ${env.data}
  - dest: assets/bitext/ntrex-hant.en
    description: NTREX-128, its English (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/datasets/microsoft/ntrex/NTREX/NTREX-128/newstest2019-src.eng.txt
    checksum: "cfc71f462c1b77d30679497f61503d67"
    extra: ${env.data}
  - dest: assets/bitext/tico19-all.tmx
    description: TICO-19, dev and test (CC0)
    url: https://raw.githubusercontent.com/tico-19/tico-19.github.io/d97615f9cffa28ec7de571e00fbd513e5a1c7fc7/data/TM/all.en-zh.tmx
    checksum: "feea58d8235a4b6eca1e5633382f1238"
    extra: ${env.data}
  - dest: assets/bitext/xquad.zh.json
    description: XQuAD, Chinese (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/google-deepmind/xquad/7d30520c717524000f0d9d2f9c10a069acd9d285/xquad.zh.json
    checksum: "6899398717b055773c03c7ae1c0ef719"
    extra: ${env.data}
  - dest: assets/bitext/xquad.en.json
    description: XQuAD, English (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/google-deepmind/xquad/7d30520c717524000f0d9d2f9c10a069acd9d285/xquad.en.json
    checksum: "4d2e89c8b72688ab8648d3e581809091"
    extra: ${env.data}
  # Text to distil zh-sm on. The step leaves out any that it cannot find.
  - dest: assets/text/drcd-dev.json
    description: DRCD dev, paragraphs of Wikipedia (CC BY-SA 3.0)
    url: https://raw.githubusercontent.com/DRCKnowledgeTeam/DRCD/b944790de5af02c5fbb7cd9cb1473d27d169eebf/DRCD_dev.json
    checksum: "42c2f2bca84fc36cf65a86563b0540e6"
    extra: ${env.data}
  - dest: assets/text/drcd-test.json
    description: DRCD test, paragraphs of Wikipedia (CC BY-SA 3.0)
    url: https://raw.githubusercontent.com/DRCKnowledgeTeam/DRCD/b944790de5af02c5fbb7cd9cb1473d27d169eebf/DRCD_test.json
    checksum: "e36a295c1cb8c6b9fb28015907a42d9e"
    extra: ${env.data}
  - dest: assets/text/cmrc2018-dev.json
    description: CMRC 2018 dev, paragraphs of Wikipedia (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/ymcui/cmrc2018/c0eb1b6ba219847457e6af3180da722bbeb656af/squad-style-data/cmrc2018_dev.json
    checksum: "853b80709ff2d071f9fce196521b843c"
    extra: ${env.data}
  - dest: assets/text/cmrc2018-trial.json
    description: CMRC 2018 trial, paragraphs of Wikipedia (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/ymcui/cmrc2018/c0eb1b6ba219847457e6af3180da722bbeb656af/squad-style-data/cmrc2018_trial.json
    checksum: "070f8ade5b15cfdb095c1fcef9cf43c1"
    extra: ${env.data}
  # English for the bundled translator's language model.
  - dest: assets/text/nllb-seed.en
    description: NLLB-Seed, English (CC BY-SA 4.0)
    url: https://raw.githubusercontent.com/common-parallel-corpora/common-parallel-corpora/dbc2cd91df89c52dffe899efe7ea4dff63e172fc/data/common-parallel-corpora/multitext-nllb-seed/eng_Latn
    checksum: "e2b1c0d833e829fb1910bb68a3069ec4"
    extra: ${env.data}
  - dest: assets/text/onestop.tar.gz
    description: The OneStopEnglish corpus (CC BY-SA 4.0)
    url: https://codeload.github.com/nishkalavallabhi/OneStopEnglishCorpus/tar.gz/37f8db3945cd2f3cc0caafe45674147b224349be
    extra: ${env.data}
  - dest: assets/text/sotu.tar.gz
    description: State of the Union addresses (public domain)
    url: https://codeload.github.com/stdlib-js/datasets-sotu/tar.gz/3fe128bad40ad366f8696b7ca25f825ca36869ef
    extra: ${env.data}
  # The corpora of the two translation benchmarks: `spacy project assets --extra`.
  - dest: assets/treebanks/UD_French-PUD/fr_pud-ud-test.conllu
    description: UD French PUD, test, to keep it out of training (CC BY-SA 3.0)
    url: https://raw.githubusercontent.com/UniversalDependencies/UD_French-PUD/c245786cfb3020d43bcfc96215ae531a1b07bcbc/fr_pud-ud-test.conllu
    checksum: "b2ac7df050e6c56e803a719254dced71"
    extra: true
  - dest: assets/bitext/hansards.tar.gz
    description: A repository that holds the Hansards of Canada's 36th Parliament (licence unstated)
    url: https://codeload.github.com/nedfex/NLP4/tar.gz/5cf0d2e28fd8e732e08e7dc10a8bcefeca931e14
    extra: true
  - dest: assets/bitext/tatoeba-fr.zip
    description: Tatoeba in French, a copy of the manythings.org export of 2019-04-07 (CC BY 2.0)
    url: https://raw.githubusercontent.com/modelexlab/data/adddaf33ac35572bcfeb421efec29435e7ea9332/fra-eng.zip
    checksum: "2ae1fde67959153ebccac46cbb3f6742"
    extra: true
  - dest: assets/bitext/europarl-10k.fr
    description: 10,000 sentences of Europarl, French (licence unstated)
    url: https://raw.githubusercontent.com/moses-smt/moses-regression-tests/36ca9c2b01779783a2729badfead1d842fe1f135/models/extract.phrase-based/fr
    checksum: "710803d3d9bfab868794f7aef6ddff67"
    extra: true
  - dest: assets/bitext/europarl-10k.en
    description: 10,000 sentences of Europarl, English (licence unstated)
    url: https://raw.githubusercontent.com/moses-smt/moses-regression-tests/36ca9c2b01779783a2729badfead1d842fe1f135/models/extract.phrase-based/en
    checksum: "6a7bea147333bdae671bafc19ef78420"
    extra: true
  - dest: assets/bitext/newstest2008.fr
    description: WMT newstest2008, French (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/fra-eng/news-test2008.fra
    checksum: "d4bb111afbd15564b0e9611783bbee8e"
    extra: true
  - dest: assets/bitext/newstest2008.en
    description: WMT newstest2008, English (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/fra-eng/news-test2008.eng
    checksum: "49669d8139206c44b6d5daaedf96f219"
    extra: true
  - dest: assets/bitext/newstest2009.fr
    description: WMT newstest2009, French (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/fra-eng/newstest2009.fra
    checksum: "44521b48ec378ab93ee9bde2d4891100"
    extra: true
  - dest: assets/bitext/newstest2009.en
    description: WMT newstest2009, English (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/fra-eng/newstest2009.eng
    checksum: "e1b5825770bbefdac2ee5a07c00174ed"
    extra: true
  - dest: assets/bitext/newstest2010.fr
    description: WMT newstest2010, French (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/fra-eng/newstest2010.fra
    checksum: "6136fb2113ddfa48039ea7b261ee9c46"
    extra: true
  - dest: assets/bitext/newstest2010.en
    description: WMT newstest2010, English (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/fra-eng/newstest2010.eng
    checksum: "9d23aa9d0be838be2f85a7bff78ce6f0"
    extra: true
  - dest: assets/bitext/newscomm.jsonl
    description: 10,000 pairs of News Commentary (licence unstated)
    url: https://raw.githubusercontent.com/Tue2day/Neural-Machine-Translation/7511f90642f3f4a29814eb4600dffabcebb509d7/data/train_10k.jsonl
    checksum: "ec07f66beb797e5d36b12a4aeb716314"
    extra: true
  - dest: assets/bitext/newsdev2017.zh
    description: WMT newsdev2017, Chinese (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/5677844c738832a280dc1d59a056a970564bdce3/testsets/zho-eng/newsdev2017.zho
    checksum: "7288f567a1f1ccce559d7bbebff7b810"
    extra: true
  - dest: assets/bitext/newsdev2017.en
    description: WMT newsdev2017, English (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/5677844c738832a280dc1d59a056a970564bdce3/testsets/zho-eng/newsdev2017.eng
    checksum: "81a2868164b50bc357ac0904bd6e7549"
    extra: true
  - dest: assets/bitext/newstest2017.zh
    description: WMT newstest2017, Chinese (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/zho-eng/newstest2017.zho
    checksum: "d49fe7bf454b63eac23c9fba222cd95b"
    extra: true
  - dest: assets/bitext/newstest2017.en
    description: WMT newstest2017, English (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/zho-eng/newstest2017.eng
    checksum: "0f1fae99a2f567576f887f69c8a24b71"
    extra: true
  - dest: assets/bitext/newstest2018.zh
    description: WMT newstest2018, Chinese (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/zho-eng/newstest2018.zho
    checksum: "297259ef6c85e95bb3a95a2d61efec61"
    extra: true
  - dest: assets/bitext/newstest2018.en
    description: WMT newstest2018, English (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/zho-eng/newstest2018.eng
    checksum: "e5bf493cc59d80640dd2e801a90235ed"
    extra: true
  - dest: assets/bitext/newstest2019-zhen.zh
    description: WMT newstest2019-zhen, Chinese (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/zho-eng/newstest2019.zho
    checksum: "9b71be19460b4483db232eef16fdee3a"
    extra: true
  - dest: assets/bitext/newstest2019-zhen.en
    description: WMT newstest2019-zhen, English (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/zho-eng/newstest2019.eng
    checksum: "cbf2c21c85b611cd9f375c8c2f0b6459"
    extra: true
  - dest: assets/bitext/newstest2020-enzh.zh
    description: WMT newstest2020-enzh, Chinese (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/eng-zho/newstest2020.zho
    checksum: "3e86a993dc4d01d78765ca69e4773868"
    extra: true
  - dest: assets/bitext/newstest2020-enzh.en
    description: WMT newstest2020-enzh, English (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/eng-zho/newstest2020.eng
    checksum: "a5b462fb62fa4ae28739ce2ece4d9e15"
    extra: true
  - dest: assets/bitext/newstest2020-zhen.zh
    description: WMT newstest2020-zhen, Chinese (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/zho-eng/newstest2020.zho
    checksum: "7b15e21100b82d9a7e247ac49cdaad09"
    extra: true
  - dest: assets/bitext/newstest2020-zhen.en
    description: WMT newstest2020-zhen, English (research use)
    url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/zho-eng/newstest2020.eng
    checksum: "cac34440c6e2a2ceabc8b02ac22590bd"
    extra: true

workflows:
  # After `train-parts`, the next four steps find their work done.
  all:
    - prepare
    - train-parts
    - train-segmenter
    - train-translator
    - train-transition-base
    - train-graph-base
    - train-transition
    - train-graph
    - train-controls
    - evaluate
  # Each of the next three begins with the steps of others that it needs, and skips those done.
  contextual:
    - prepare
    - train-segmenter
    - train-translator
    - train-transition-base
    - train-graph-base
    - train-transition-contextual
    - train-graph-contextual
  bundles:
    - prepare
    - train-segmenter
    - train-translator
    - train-bundled-translator
    - train-zh-base
    - train-zh
    - distil-label
    - train-zh-sm-segmenter
    - train-zh-sm-base
    - train-zh-sm
    - bundle
  experiments:
    - prepare
    - train-segmenter
    - train-translator
    - train-transition-base
    - train-graph-base
    - train-transition
    - train-graph
    - train-transition-contextual
    - train-graph-contextual
    - train-bundled-translator
    - train-graph-small
    - train-zh-base
    - train-zh
    - english-prepare
    - english-train-base
    - experiment-contextual
    - experiment-zh
    - experiment-small
    - experiment-pud-window
    - experiment-pud-contextual
    - report
  # The steps of `all` on 100 sentences, to check an installation. Its scores mean nothing.
  quick:
    - quick-prepare
    - quick-train
    - quick-evaluate
  # Two other languages, apart from `all`: see docs/languages.md.
  english:
    - english-prepare
    - english-train-base
    - english-train
    - english-evaluate
  czech:
    - czech-prepare
    - czech-train-bases
    - czech-train
    - czech-evaluate
  # French and English parsers, for the trees of a bitext: see docs/trees.md.
  parsers:
    - parsers-prepare
    - parsers-train-fr
    - parsers-train-en
    - parsers-evaluate
  # Hiero and joint baselines of the MT toolkit: see docs/mt.md.
  fr-en:
    - fr-en-prepare
    - fr-en-hiero
    - parsers-prepare
    - parsers-train-fr
    - parsers-train-en
    - fr-en-joint
    - fr-en-evaluate
  zh-en:
    - prepare
    - train-segmenter
    - zh-en-prepare
    - zh-en-hiero
    - train-graph-base
    - parsers-prepare
    - parsers-train-en
    - zh-en-joint
    - zh-en-evaluate
  # What better labels are worth, on both pairs and in the reranker: see docs/label-results.md.
  labels:
    - prepare
    - train-segmenter
    - train-graph-base
    - parsers-prepare
    - parsers-train-fr
    - parsers-train-en
    - labels-fr-en
    - labels-zh-en
    - train-bundled-translator
    - train-graph-small
    - labels-reranker

commands:
  - name: prepare
    help: Clean the treebanks and the bitext, and keep held-out sentences out of training
    script:
      - python -m spacy_bitrerank.workflows.corpora corpus
    deps: [assets]
    outputs: [corpus/treebank, corpus/bitext]

  - name: train-parts
    help: Run the steps that train the segmenter, the translator and both bases, side by side
    script:
      - >-
        python -m spacy_bitrerank.workflows.together
        train-graph-base train-transition-base train-segmenter train-translator

  - name: train-segmenter
    help: Train word segmentation and sentence splitting
    script:
      - python -m spacy train configs/segmenter.cfg -o training/segmenter ${vars.corpora}
    deps: [configs/segmenter.cfg, corpus/treebank]
    outputs: [training/segmenter/model-best]

  - name: train-translator
    help: Train the Chinese-English translator and aligner
    script:
      - >-
        ${vars.mt} train corpus/bitext/train.zh corpus/bitext/train.en
        -o training/translator --source-lang zh --target-lang en
        --segmenter training/segmenter/model-best --rounds 0
    deps: [corpus/bitext, training/segmenter/model-best]
    outputs: [training/translator]

  - name: train-bundled-translator
    help: Train and tune the translator that is shipped, on all the open text
    script:
      - >-
        ${vars.mt} train corpus/bitext/open.zh corpus/bitext/open.en
        -o training/bundled-translator --source-lang zh --target-lang en
        --segmenter training/segmenter/model-best --lm-text corpus/bitext/lm.en
        --dev-source corpus/bitext/dev.zh --dev-target corpus/bitext/dev.en
        --min-gapped 4 --per-source 10 --length-ratio 1.1
    deps: [corpus/bitext, training/segmenter/model-best]
    outputs: [training/bundled-translator]

  - name: train-transition-base
    help: Train the taggers and spaCy's transition parser
    script:
      - python -m spacy train configs/transition-base.cfg -o training/transition-base ${vars.corpora}
    deps: [configs/transition-base.cfg, corpus/treebank]
    outputs: [training/transition-base/model-best]

  - name: train-graph-base
    help: Train the taggers and the graph parser
    script:
      - python -m spacy train configs/graph-base.cfg -o training/graph-base ${vars.corpora}
    deps: [configs/graph-base.cfg, corpus/treebank]
    outputs: [training/graph-base/model-best]

  - name: train-transition
    help: Jackknife the transition parser, and train the reranker over it
    script:
      - >-
        ${vars.rerank} ${vars.over_base}
        --paths.base training/transition-base/model-best -o training/transition
    deps: [configs/rerank.cfg, training/translator, training/transition-base/model-best]
    outputs: [training/transition/model-best]

  - name: train-graph
    help: Jackknife the graph parser, and train the reranker over it
    script:
      - >-
        ${vars.rerank} ${vars.over_base}
        --paths.base training/graph-base/model-best -o training/graph
    deps: [configs/rerank.cfg, training/translator, training/graph-base/model-best]
    outputs: [training/graph/model-best]

  - name: train-controls
    help: Train both rerankers again with no English, and with shuffled English
    script:
      - >-
        ${vars.rerank} ${vars.over_base}
        --paths.base training/transition-base/model-best
        --vars.translation none -o training/transition-none
      - >-
        ${vars.rerank} ${vars.over_base}
        --paths.base training/transition-base/model-best
        --vars.translation shuffled -o training/transition-shuffled
      - >-
        ${vars.rerank} ${vars.over_base}
        --paths.base training/graph-base/model-best
        --vars.translation none -o training/graph-none
      - >-
        ${vars.rerank} ${vars.over_base}
        --paths.base training/graph-base/model-best
        --vars.translation shuffled -o training/graph-shuffled
    deps: [training/transition/model-best, training/graph/model-best]
    outputs:
      - training/transition-none/model-best
      - training/transition-shuffled/model-best
      - training/graph-none/model-best
      - training/graph-shuffled/model-best

  - name: evaluate
    help: Write the results table
    script:
      - python -m spacy_bitrerank.workflows.results training corpus/treebank metrics
    deps:
      - training/transition/model-best
      - training/transition-none/model-best
      - training/transition-shuffled/model-best
      - training/graph/model-best
      - training/graph-none/model-best
      - training/graph-shuffled/model-best
    outputs: [metrics/results.md, metrics/results.json]

  - name: train-transition-contextual
    help: Train the contextual scorer, on a frozen BERT, over the transition parser
    script:
      - >-
        python -m spacy train configs/contextual.cfg ${vars.over_base}
        --paths.base training/transition-base/model-best -o training/transition-contextual
    deps: [configs/contextual.cfg, training/translator, training/transition-base/model-best]
    outputs: [training/transition-contextual/model-best]

  - name: train-graph-contextual
    help: Train the contextual scorer, on a frozen BERT, over the graph parser
    script:
      - >-
        python -m spacy train configs/contextual.cfg ${vars.over_base}
        --paths.base training/graph-base/model-best -o training/graph-contextual
    deps: [configs/contextual.cfg, training/translator, training/graph-base/model-best]
    outputs: [training/graph-contextual/model-best]

  - name: train-zh-base
    help: Train adapters in BERT, with the segmenter, taggers and graph parser over it
    script:
      - python -m spacy train configs/zh-base.cfg -o training/zh-base ${vars.corpora}
    deps: [configs/zh-base.cfg, corpus/treebank]
    outputs: [training/zh-base/model-best]

  - name: train-zh
    help: Train the contextual scorer over that
    script:
      - >-
        python -m spacy train configs/zh.cfg -o training/zh ${vars.corpora}
        --paths.base training/zh-base/model-best --paths.translator training/translator
    deps: [configs/zh.cfg, training/translator, training/zh-base/model-best]
    outputs: [training/zh/model-best]

  - name: distil-label
    help: Have the large pipeline label open Chinese text
    script:
      - python -m spacy_bitrerank.workflows.distillation text corpus/open.txt
      - >-
        python -m spacy_bitrerank.cli parse corpus/open.txt -o corpus/labelled.conllu
        --model training/zh/model-best --no-rerank
      - >-
        python -m spacy_bitrerank.workflows.distillation divide
        corpus/labelled.conllu corpus/treebank/train.conllu corpus/distilled
    deps: [assets, corpus/treebank, training/zh/model-best]
    outputs: [corpus/distilled]

  - name: train-zh-sm-segmenter
    help: Train a small segmenter on that and the treebank
    script:
      - python -m spacy train configs/zh-sm-segmenter.cfg -o training/zh-sm-segmenter ${vars.distilled}
    deps: [configs/zh-sm-segmenter.cfg, corpus/distilled]
    outputs: [training/zh-sm-segmenter/model-best]

  - name: train-zh-sm-base
    help: Train small taggers and a graph parser likewise
    script:
      - python -m spacy train configs/zh-sm-base.cfg -o training/zh-sm-base ${vars.distilled}
    deps: [configs/zh-sm-base.cfg, corpus/distilled]
    outputs: [training/zh-sm-base/model-best]

  - name: train-zh-sm
    help: Train the contextual scorer over those, on the labelled text that they have not seen
    script:
      - >-
        python -m spacy train configs/zh-sm.cfg -o training/zh-sm
        --paths.train corpus/distilled/reranker.conllu --paths.dev corpus/treebank/dev.conllu
        --paths.segmenter training/zh-sm-segmenter/model-best
        --paths.base training/zh-sm-base/model-best --paths.translator training/bundled-translator
    deps:
      - configs/zh-sm.cfg
      - training/bundled-translator
      - training/zh-sm-segmenter/model-best
      - training/zh-sm-base/model-best
    outputs: [training/zh-sm/model-best]

  - name: train-graph-small
    help: Train the contextual scorer, with no transformer, over the graph parser
    script:
      - >-
        python -m spacy train configs/contextual-small.cfg ${vars.over_base}
        --paths.base training/graph-base/model-best -o training/graph-small
        --paths.translator training/bundled-translator
    deps: [configs/contextual-small.cfg, training/bundled-translator, training/graph-base/model-best]
    outputs: [training/graph-small/model-best]

  - name: bundle
    help: Replace the bundled pipelines with the trained ones
    script:
      - >-
        python -m spacy_bitrerank.workflows.bundle training/zh-sm/model-best
        corpus/treebank/dev.conllu spacy_bitrerank/pretrained/zh-sm.md
        spacy_bitrerank/pretrained/zh-sm
      - >-
        python -m spacy_bitrerank.workflows.bundle training/zh/model-best
        corpus/treebank/dev.conllu spacy_bitrerank/pretrained/zh.md
        spacy_bitrerank/pretrained/zh --translator training/bundled-translator --share zh-sm
    deps:
      - training/zh-sm/model-best
      - training/zh/model-best
      - training/bundled-translator
      - spacy_bitrerank/pretrained/zh-sm.md
      - spacy_bitrerank/pretrained/zh.md
    outputs: [spacy_bitrerank/pretrained/zh-sm, spacy_bitrerank/pretrained/zh]

  - name: experiment-contextual
    help: The contextual scorer's controls and ablations on GSD
    script:
      - >-
        ${vars.experiment} gsd
        training/graph-contextual/model-best
        training/transition-contextual/model-best
        --treebank corpus/treebank --output metrics/experiments/gsd-contextual.json --ablate
    deps: [training/graph-contextual/model-best, training/transition-contextual/model-best]
    outputs: [metrics/experiments/gsd-contextual.json]

  - name: experiment-zh
    help: The controls of zh
    script:
      - >-
        ${vars.experiment} gsd training/zh/model-best
        --treebank corpus/treebank --output metrics/experiments/gsd-zh.json
    deps: [training/zh/model-best]
    outputs: [metrics/experiments/gsd-zh.json]

  - name: experiment-small
    help: The controls of the contextual scorer with no transformer
    script:
      - >-
        ${vars.experiment} gsd training/graph-small/model-best
        --treebank corpus/treebank --output metrics/experiments/gsd-small.json
    deps: [training/graph-small/model-best]
    outputs: [metrics/experiments/gsd-small.json]

  - name: experiment-pud-window
    help: MM, GM, GG, the ablations and the k sweep for the window MLP, on five folds of PUD
    script:
      - >-
        ${vars.experiment} pud training corpus/treebank/pud.conllu
        metrics/experiments/pud-window.json --scorer window
    deps: [training/transition/model-best, training/graph/model-best]
    outputs: [metrics/experiments/pud-window.json]

  - name: experiment-pud-contextual
    help: The same for the contextual scorer, with and without a parse of the English
    script:
      - >-
        ${vars.experiment} pud training corpus/treebank/pud.conllu
        metrics/experiments/pud-contextual.json --scorer contextual
        --target-pipeline training/english/base/model-best
    deps:
      - training/transition-contextual/model-best
      - training/graph-contextual/model-best
      - training/english/base/model-best
    outputs: [metrics/experiments/pud-contextual.json]

  - name: report
    help: Write the experiments' tables and plots into the docs
    script:
      - ${vars.experiment} report metrics/experiments docs/experiments.md
    deps: [metrics/experiments]
    outputs: [docs/experiments.md]

  - name: english-prepare
    help: Divide English EWT between the base parser and the reranker
    script:
      - python -m spacy_bitrerank.workflows.other_languages prepare english corpus/english
    deps: [assets]
    outputs: [corpus/english]

  - name: english-train-base
    help: Train a small graph parser for English
    script:
      - >-
        ${vars.small_base} --nlp.lang en -o training/english/base
        --paths.train corpus/english/base.conllu --paths.dev corpus/english/dev.conllu
        --training.max_steps 1200 --training.eval_frequency 600
    deps: [configs/graph-base.cfg, corpus/english]
    outputs: [training/english/base/model-best]

  - name: english-train
    help: Train the reranker with t5-small's French, with none, and with shuffled French
    script:
      - ${vars.small_reranker} ${vars.english} -o training/english/machine
      - ${vars.small_reranker} ${vars.english} --vars.translation none -o training/english/none
      - >-
        ${vars.small_reranker} ${vars.english}
        --vars.translation shuffled -o training/english/shuffled
    deps: [configs/contextual-spaced.cfg, training/english/base/model-best]
    outputs:
      - training/english/machine/model-best
      - training/english/none/model-best
      - training/english/shuffled/model-best

  - name: english-evaluate
    help: Write the table for English
    script:
      - >-
        python -m spacy_bitrerank.workflows.other_languages english
        training/english corpus/english/test.conllu metrics/english.md
    deps:
      - training/english/machine/model-best
      - training/english/none/model-best
      - training/english/shuffled/model-best
    outputs: [metrics/english.md]

  - name: czech-prepare
    help: Divide Czech CLTT between the base parsers and the reranker
    script:
      - python -m spacy_bitrerank.workflows.other_languages prepare czech corpus/czech
    deps: [assets]
    outputs: [corpus/czech]

  - name: czech-train-bases
    help: Train a projective and a non-projective graph parser for Czech
    script:
      - ${vars.small_base} ${vars.czech_base} -o training/czech/projective
      - >-
        ${vars.small_base} ${vars.czech_base}
        --components.parser.model.projective false -o training/czech/non-projective
    deps: [configs/graph-base.cfg, corpus/czech]
    outputs: [training/czech/projective/model-best, training/czech/non-projective/model-best]

  - name: czech-train
    help: Train the reranker over the non-projective parser, with no translator
    script:
      - >-
        ${vars.small_reranker} --nlp.lang cs -o training/czech/reranked
        --paths.base training/czech/non-projective/model-best
        --paths.train corpus/czech/reranker.conllu --paths.dev corpus/czech/dev.conllu
        --components.bitrerank.translator null --components.bitrerank.search nonprojective
        --training.max_steps 200 --training.eval_frequency 100
    deps: [configs/contextual-spaced.cfg, training/czech/non-projective/model-best]
    outputs: [training/czech/reranked/model-best]

  - name: czech-evaluate
    help: Write the table for Czech
    script:
      - >-
        python -m spacy_bitrerank.workflows.other_languages czech
        training/czech corpus/czech/test.conllu metrics/czech.md
    deps: [training/czech/projective/model-best, training/czech/reranked/model-best]
    outputs: [metrics/czech.md]

  - name: parsers-prepare
    help: Put the trees of French Sequoia and English EWT over three tokenisations
    script:
      - python -m spacy_bitrerank.workflows.parsers prepare corpus/parsers
    deps: [assets]
    outputs: [corpus/parsers/fr, corpus/parsers/en]

  - name: parsers-train-fr
    help: Train small taggers and a graph parser for French
    script:
      - >-
        ${vars.small_base} ${vars.parser_steps} --nlp.lang fr -o training/parsers/fr
        --paths.train corpus/parsers/fr/train.conllu --paths.dev corpus/parsers/fr/dev.conllu
    deps: [configs/graph-base.cfg, corpus/parsers/fr]
    outputs: [training/parsers/fr/model-best]

  - name: parsers-train-en
    help: Train small taggers and a graph parser for English
    script:
      - >-
        ${vars.small_base} ${vars.parser_steps} --nlp.lang en -o training/parsers/en
        --paths.train corpus/parsers/en/train.conllu --paths.dev corpus/parsers/en/dev.conllu
    deps: [configs/graph-base.cfg, corpus/parsers/en]
    outputs: [training/parsers/en/model-best]

  - name: parsers-evaluate
    help: Write the table for both parsers
    script:
      - >-
        python -m spacy_bitrerank.workflows.parsers score
        training/parsers corpus/parsers metrics/parsers.md
    deps: [training/parsers/fr/model-best, training/parsers/en/model-best]
    outputs: [metrics/parsers.md]

  - name: fr-en-prepare
    help: Write French-English text to train, tune and test a translator on
    script:
      - python -m spacy_bitrerank.workflows.mt_corpora fr-en corpus/fr-en
    deps: [assets]
    outputs: [corpus/fr-en]

  - name: zh-en-prepare
    help: Write Chinese-English text to train, tune and test a translator on
    script:
      - python -m spacy_bitrerank.workflows.mt_corpora zh-en corpus/zh-en
    deps: [assets]
    outputs: [corpus/zh-en]

  - name: fr-en-hiero
    help: Train and tune the hiero baseline
    script:
      - >-
        ${vars.mt} train ${vars.fr_en} -o training/fr-en/hiero
    deps: [corpus/fr-en]
    outputs: [training/fr-en/hiero]

  - name: fr-en-joint
    help: Train and tune the joint baseline
    script:
      - >-
        ${vars.mt} train ${vars.fr_en} -o training/fr-en/joint --scheme joint --max-virtual 2 --per-source 40
        --source-pipeline training/parsers/fr/model-best
        --target-pipeline training/parsers/en/model-best
    deps: [corpus/fr-en, training/parsers/fr/model-best, training/parsers/en/model-best]
    outputs: [training/fr-en/joint]

  - name: fr-en-evaluate
    help: Translate the test sets with both baselines, and compare them
    script:
      - ${vars.mt} decode corpus/fr-en/test2009.fr --model training/fr-en/hiero -o metrics/fr-en/test2009.hiero
      - ${vars.mt} decode corpus/fr-en/test2009.fr --model training/fr-en/joint -o metrics/fr-en/test2009.joint
      - ${vars.mt} score corpus/fr-en/test2009.en metrics/fr-en/test2009.hiero metrics/fr-en/test2009.joint
      - ${vars.mt} decode corpus/fr-en/test2010.fr --model training/fr-en/hiero -o metrics/fr-en/test2010.hiero
      - ${vars.mt} decode corpus/fr-en/test2010.fr --model training/fr-en/joint -o metrics/fr-en/test2010.joint
      - ${vars.mt} score corpus/fr-en/test2010.en metrics/fr-en/test2010.hiero metrics/fr-en/test2010.joint
    deps: [training/fr-en/hiero, training/fr-en/joint]
    outputs: [metrics/fr-en]

  - name: zh-en-hiero
    help: Train and tune the hiero baseline
    script:
      - >-
        ${vars.mt} train ${vars.zh_en} -o training/zh-en/hiero
    deps: [corpus/zh-en, training/segmenter/model-best]
    outputs: [training/zh-en/hiero]

  - name: zh-en-joint
    help: Train and tune the joint baseline
    script:
      - >-
        ${vars.mt} train ${vars.zh_en} -o training/zh-en/joint --scheme joint --max-virtual 2 --per-source 40
        --source-pipeline training/graph-base/model-best
        --target-pipeline training/parsers/en/model-best
    deps: [corpus/zh-en, training/segmenter/model-best, training/graph-base/model-best, training/parsers/en/model-best]
    outputs: [training/zh-en/joint]

  - name: zh-en-evaluate
    help: Translate the test sets with both baselines, and compare them
    script:
      - ${vars.mt} decode corpus/zh-en/test2017.zh --model training/zh-en/hiero -o metrics/zh-en/test2017.hiero
      - ${vars.mt} decode corpus/zh-en/test2017.zh --model training/zh-en/joint -o metrics/zh-en/test2017.joint
      - ${vars.mt} score corpus/zh-en/test2017.en metrics/zh-en/test2017.hiero metrics/zh-en/test2017.joint
      - ${vars.mt} decode corpus/zh-en/test2020.zh --model training/zh-en/hiero -o metrics/zh-en/test2020.hiero
      - ${vars.mt} decode corpus/zh-en/test2020.zh --model training/zh-en/joint -o metrics/zh-en/test2020.joint
      - ${vars.mt} score corpus/zh-en/test2020.en metrics/zh-en/test2020.hiero metrics/zh-en/test2020.joint
    deps: [training/zh-en/hiero, training/zh-en/joint]
    outputs: [metrics/zh-en]

  - name: labels-fr-en
    help: Compare every scheme and way to relabel, on a sixth of the French text
    script:
      - python -m spacy_bitrerank.workflows.mt_corpora fr-en corpus/labels/fr-en --every 6
      - >-
        python -m spacy_bitrerank.workflows.label_experiment corpus/labels/fr-en fr test2009
        training/labels/fr-en --source-pipeline training/parsers/fr/model-best
        --target-pipeline training/parsers/en/model-best
    deps: [assets, training/parsers/fr/model-best, training/parsers/en/model-best]
    outputs: [training/labels/fr-en/results.md]

  - name: labels-zh-en
    help: Compare every scheme and way to relabel, on half the Chinese text
    script:
      - python -m spacy_bitrerank.workflows.mt_corpora zh-en corpus/labels/zh-en --every 2
      - >-
        python -m spacy_bitrerank.workflows.label_experiment corpus/labels/zh-en zh test2017
        training/labels/zh-en --source-pipeline training/graph-base/model-best
        --target-pipeline training/parsers/en/model-best --segmenter training/segmenter/model-best
    deps: [assets, training/segmenter/model-best, training/graph-base/model-best, training/parsers/en/model-best]
    outputs: [training/labels/zh-en/results.md]

  - name: labels-reranker
    help: Train the small scorer on a relabelled translator, with and without its derivations
    script:
      - >-
        ${vars.experiment} agreement training/graph-small/model-best
        training/labels/zh-en/samt-on-both-sides-collapse/system
        corpus/treebank/dev.conllu training/labels/reranker --baseline training/graph-small/model-best
    deps: [training/graph-small/model-best, training/labels/zh-en/results.md]
    outputs: [training/labels/reranker/results.md]

  - name: quick-prepare
    help: Take a sample of the corpora
    script:
      - python -m spacy_bitrerank.workflows.corpora corpus/quick --limit 100
    deps: [assets]
    outputs: [corpus/quick]

  - name: quick-train
    help: Train every model briefly on the sample
    script:
      - >-
        python -m spacy train configs/segmenter.cfg -o training/quick/segmenter
        ${vars.quick_corpora} ${vars.quick_steps}
      - >-
        python -m spacy train configs/transition-base.cfg -o training/quick/transition-base
        ${vars.quick_corpora} ${vars.quick_steps}
      - >-
        python -m spacy train configs/graph-base.cfg -o training/quick/graph-base
        ${vars.quick_corpora} ${vars.quick_steps}
      - >-
        python -m spacy_bitrerank.cli mt train
        corpus/quick/bitext/train.zh corpus/quick/bitext/train.en
        -o training/quick/translator --source-lang zh --target-lang en
        --segmenter training/quick/segmenter/model-best
      - >-
        ${vars.quick_rerank} --paths.base training/quick/transition-base/model-best
        -o training/quick/transition
      - >-
        ${vars.quick_rerank} --paths.base training/quick/graph-base/model-best
        -o training/quick/graph
    deps: [configs, corpus/quick]
    outputs: [training/quick/transition/model-best, training/quick/graph/model-best]

  - name: quick-evaluate
    help: Write the sample's results table
    script:
      - >-
        python -m spacy_bitrerank.workflows.results
        training/quick corpus/quick/treebank metrics/quick --no-controls --split dev
    deps: [training/quick/transition/model-best, training/quick/graph/model-best]
    outputs: [metrics/quick/results.md]
