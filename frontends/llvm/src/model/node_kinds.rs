//! The kinds of metadata nodes that we read, each with its fields in the order that bitcode has them.

/// The codes of the records that we read.
pub(crate) mod kind {
    pub(crate) const TUPLE: u32 = 3;
    pub(crate) const LOCATION: u32 = 7;
    pub(crate) const SUBRANGE: u32 = 13;
    pub(crate) const ENUMERATOR: u32 = 14;
    pub(crate) const BASIC_TYPE: u32 = 15;
    pub(crate) const FILE: u32 = 16;
    pub(crate) const DERIVED_TYPE: u32 = 17;
    pub(crate) const COMPOSITE_TYPE: u32 = 18;
    pub(crate) const SUBROUTINE_TYPE: u32 = 19;
    pub(crate) const COMPILE_UNIT: u32 = 20;
    pub(crate) const SUBPROGRAM: u32 = 21;
    pub(crate) const LEXICAL_BLOCK: u32 = 22;
    pub(crate) const LEXICAL_BLOCK_FILE: u32 = 23;
    pub(crate) const NAMESPACE: u32 = 24;
    pub(crate) const TEMPLATE_TYPE: u32 = 25;
    pub(crate) const TEMPLATE_VALUE: u32 = 26;
    pub(crate) const GLOBAL_VARIABLE: u32 = 27;
    pub(crate) const LOCAL_VARIABLE: u32 = 28;
    pub(crate) const EXPRESSION: u32 = 29;
    pub(crate) const IMPORTED_ENTITY: u32 = 31;
    pub(crate) const GLOBAL_EXPRESSION: u32 = 37;
    pub(crate) const ASSIGN_ID: u32 = 47;
}

/// Lists each kind's name in text, and those of its fields after the first, which holds flags.
macro_rules! layouts {
    ($($kind:ident $name:literal [$($field:ident)*];)*) => {
        /// The fields of any kind, by their names in text.
        pub(crate) const fn layout(kind: u32) -> &'static [Field] {
            match kind {
                $(kind::$kind => &[$(Field::$field),*],)*
                _ => &[],
            }
        }

        pub(crate) fn kind_named(name: &str) -> Option<u32> {
            match name {
                $($name => Some(kind::$kind),)*
                _ => None,
            }
        }
    };
}

layouts! {
    LOCATION "DILocation" [Line Column Scope InlinedAt];
    SUBRANGE "DISubrange" [Count LowerBound];
    ENUMERATOR "DIEnumerator" [Unread Name];
    BASIC_TYPE "DIBasicType" [Tag Name Size Align Encoding];
    FILE "DIFile" [Filename Directory];
    DERIVED_TYPE "DIDerivedType" [Tag Name File Line Scope BaseType Size Align Offset Flags ExtraData];
    COMPOSITE_TYPE "DICompositeType" [
        Tag Name File Line Scope BaseType Size Align Offset Flags Elements Unread VtableHolder
        TemplateParams Unread Discriminator
    ];
    SUBROUTINE_TYPE "DISubroutineType" [Flags Types];
    COMPILE_UNIT "DICompileUnit" [
        Language File Producer Unread Unread Unread Unread Unread Enums RetainedTypes Unread Globals
        Imports
    ];
    SUBPROGRAM "DISubprogram" [
        Scope Name LinkageName File Line Type ScopeLine ContainingType SpFlags VirtualIndex Flags
        Unread TemplateParams Declaration RetainedNodes
    ];
    LEXICAL_BLOCK "DILexicalBlock" [Scope File];
    LEXICAL_BLOCK_FILE "DILexicalBlockFile" [Scope File];
    NAMESPACE "DINamespace" [Scope Name];
    TEMPLATE_TYPE "DITemplateTypeParameter" [Name Type];
    TEMPLATE_VALUE "DITemplateValueParameter" [Tag Name Type Unread Value];
    GLOBAL_VARIABLE "DIGlobalVariable" [Scope Name LinkageName File Line Type IsLocal IsDefinition Declaration];
    LOCAL_VARIABLE "DILocalVariable" [Scope Name File Line Type Arg Flags];
    EXPRESSION "DIExpression" [];
    IMPORTED_ENTITY "DIImportedEntity" [Tag Scope Entity Line Name File];
    GLOBAL_EXPRESSION "DIGlobalVariableExpression" [Var Expr];
    ASSIGN_ID "DIAssignID" [];
}

macro_rules! fields {
    ($($field:ident $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Field {
            Unread,
            $($field,)*
        }

        impl Field {
            pub(crate) fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$field),)*
                    _ => None,
                }
            }
        }
    };
}

fields! {
    Align "align" Arg "arg" BaseType "baseType" Column "column" ContainingType "containingType"
    Count "count" Declaration "declaration" Directory "directory" Discriminator "discriminator"
    Elements "elements" Encoding "encoding" Entity "entity" Enums "enums" Expr "expr"
    ExtraData "extraData" File "file" Filename "filename" Flags "flags" Globals "globals"
    Imports "imports" InlinedAt "inlinedAt" IsDefinition "isDefinition" IsLocal "isLocal"
    Language "language" Line "line" LinkageName "linkageName" LowerBound "lowerBound" Name "name"
    Offset "offset" Producer "producer" RetainedNodes "retainedNodes" RetainedTypes "retainedTypes"
    Scope "scope" ScopeLine "scopeLine" Size "size" SpFlags "spFlags" Tag "tag"
    TemplateParams "templateParams" Type "type" Types "types" Value "value" Var "var"
    VirtualIndex "virtualIndex" VtableHolder "vtableHolder"
}
