from rulewright import grow


def test_bundled_model_grows_stays_stable_and_regenerates():
    score = grow.score(grow.load("ladybird"), seed=5)

    assert score.psnr > 28
    assert score.psnr_lasting > 28
    assert score.psnr_healed > 28
