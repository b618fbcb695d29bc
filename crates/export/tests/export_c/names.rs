//! Users' names stay text, and several headers fit in one program.

use neurosize_export::{Arithmetic, Exporter, Mcu};
use neurosize_mlp::{Activation, Model};

use crate::MODELS;
use crate::host::{C, CPP, run_program, try_program};
use crate::models::{self, InputSet, TargetKind};

fn generate_source(model: &Model, name: &str, arithmetic: Arithmetic) -> String {
    Exporter::new(model)
        .unwrap()
        .generate_c_header(name, arithmetic, Mcu::default())
        .unwrap()
        .source
}

#[test]
fn arbitrary_names_give_valid_identifiers_and_comments() {
    let data = models::build_dataset(3, TargetKind::Classes(4));
    let mut json =
        models::train_model(&data, TargetKind::Classes(4), InputSet::Robust, Activation::Tanh, "2")
            .to_json();
    for (original, special) in [
        ("x0", "net_weight */ #error \"/*\n??/"),
        ("x1", "Größe\u{202e}\\"),
        ("c0", "a b"),
        ("c1", "a-b"),
        ("c2", "A_B_3"),
        ("class0", "重"),
        ("class1", "0"),
        ("class2", ""),
    ] {
        json = json.replace(&format!("\"{original}\""), &serde_json::to_string(special).unwrap());
    }
    let main = r#"int main(void) {
        (void)net_2nd_try_predict;
        printf("%d %d %d %d %d", NET_2ND_TRY_IN_NET_WEIGHT_ERROR, NET_2ND_TRY_IN_X2_A_B,
            NET_2ND_TRY_IN_X2_A_B_3, NET_2ND_TRY_IN_X2_A_B_3_4, NET_2ND_TRY_OUT_CLASS3);
        return 0;
    }"#;
    for arithmetic in [Arithmetic::Float, Arithmetic::Fixed] {
        let source = generate_source(&Model::from_json(&json).unwrap(), "2nd try!", arithmetic);
        assert!(source.contains("\"net_weight * / #error") && source.contains("Größe_"));
        for flags in [C, &CPP] {
            assert_eq!(run_program(&source, main, flags), "0 2 3 4 3");
        }
    }
}

#[test]
fn two_headers_share_a_file() {
    for names in [["first", "second"], ["温度", "湿度"], ["pompe_é", "pompe_è"]] {
        let [first, second] =
            [(0, Arithmetic::Float), (1, Arithmetic::Fixed)].map(|(index, arithmetic)| {
                let exporter = Exporter::new(&MODELS[2 + index].1).unwrap();
                exporter.generate_c_header(names[index], arithmetic, Mcu::default()).unwrap()
            });
        let [first_prefix, second_prefix] = [&first, &second].map(|it| it.prefix.to_uppercase());
        let main = format!(
            r#"int main(void) {{ printf("%d %d", {first_prefix}_OUTPUTS, {second_prefix}_OUTPUTS); return 0; }}"#
        );
        assert_eq!(run_program(&(first.source + &second.source), &main, C), "4 3");
    }
}

#[test]
fn two_models_with_one_prefix_fail_to_compile_together() {
    let source = generate_source(&MODELS[2].1, "a-b", Arithmetic::Float)
        + &generate_source(&MODELS[3].1, "a_b", Arithmetic::Float);
    let errors = try_program(&source, "int main(void) { return 0; }", C, "").unwrap_err();
    assert!(errors.contains("A_B_OUTPUTS"), "{errors}");
}
