import { join } from 'node:path';
import ts from 'typescript';

/** The types that a built package exports, each with its public members, as a user's compiler sees them. */
export function libraryTypes(root: string) {
  const entry = join(root, 'dist/client/index.d.ts');
  const program = ts.createProgram([entry], { module: ts.ModuleKind.NodeNext, types: [], lib: ['lib.es5.d.ts'] });
  const checker = program.getTypeChecker();
  const isPublic = ({ valueDeclaration }: ts.Symbol) =>
    !valueDeclaration || !(ts.getCombinedModifierFlags(valueDeclaration) & ts.ModifierFlags.Private);

  const types: Record<string, string[]> = {};
  for (const exported of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry)!)!)) {
    const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
    if (!(symbol.flags & ts.SymbolFlags.Type)) continue;
    const type = checker.getDeclaredTypeOfSymbol(symbol);
    types[exported.name] = type.isUnion()
      ? type.types.flatMap((member) => (member.isStringLiteral() ? member.value : []))
      : type
          .getProperties()
          .filter(isPublic)
          .map(({ name }) => name);
  }
  return types;
}
