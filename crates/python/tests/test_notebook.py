import sklearn
from neurosize import SizedMLPClassifier


def render_views(estimator):
    return estimator._repr_html_(), estimator._repr_mimebundle_()["text/html"]


def test_a_fitted_estimator_shows_its_answer_with_names_as_text(frame):
    X = frame[["size", "colour"]].rename(columns={"size": "<blink>size"})
    model = SizedMLPClassifier(max_hidden=8).fit(X, frame["kind"])
    for html in render_views(model):
        assert f">{model.hidden_size_} hidden neuron" in html
        assert "Expect an error of" in html
        assert "&#60;blink&#62;size" in html
    assert "<blink>" not in model._render_answer()
    with sklearn.config_context(display="text"):
        assert not hasattr(model, "_repr_html_")
        assert list(model._repr_mimebundle_()) == ["text/plain"]


def test_an_estimator_without_evidence_shows_only_the_diagram(frame, tmp_path):
    SizedMLPClassifier(max_hidden=2).fit(frame[["size"]], frame["kind"]).save(tmp_path / "m.json")
    for estimator in SizedMLPClassifier(), SizedMLPClassifier.load(tmp_path / "m.json"):
        for html in render_views(estimator):
            assert "SizedMLPClassifier" in html
            assert "Expect an error" not in html
