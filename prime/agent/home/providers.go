package home

// A provider is one that Prime has built in.
type provider struct {
	variables []string // Any of these variables gives Prime a credential for it.
	hosts     []string
	login     []string // login has the hosts that refresh its OAuth login.
}

func keyed(variable string, hosts ...string) provider {
	return provider{variables: []string{variable}, hosts: hosts}
}

var providers = map[string]provider{
	"anthropic": {
		variables: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_OAUTH_TOKEN"},
		hosts:     []string{"api.anthropic.com"},
		login:     []string{"platform.claude.com"},
	},
	copilot: {
		variables: []string{copilotVariable},
		hosts:     []string{"*.githubcopilot.com"},
		login:     []string{"api.github.com"},
	},
	"openai-codex": {hosts: []string{"chatgpt.com"}, login: []string{"auth.openai.com"}},
	"xai":          {variables: []string{"XAI_API_KEY"}, hosts: []string{"api.x.ai"}, login: []string{"auth.x.ai"}},

	// The hosts of these three depend on a region or a resource.
	bedrock: {variables: []string{"AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_BEDROCK", "AWS_WEB_IDENTITY_TOKEN_FILE"}},
	vertex: {
		variables: []string{"GOOGLE_CLOUD_API_KEY", "GOOGLE_CLOUD_LOCATION"},
		hosts:     []string{"aiplatform.googleapis.com", "oauth2.googleapis.com"},
	},
	azure: keyed("AZURE_OPENAI_API_KEY"),

	"cerebras":              keyed("CEREBRAS_API_KEY", "api.cerebras.ai"),
	"cloudflare-ai-gateway": keyed("CLOUDFLARE_API_KEY", "gateway.ai.cloudflare.com"),
	"cloudflare-workers-ai": keyed("CLOUDFLARE_API_KEY", "api.cloudflare.com"),
	"deepseek":              keyed("DEEPSEEK_API_KEY", "api.deepseek.com"),
	"fireworks":             keyed("FIREWORKS_API_KEY", "api.fireworks.ai"),
	"google":                keyed("GEMINI_API_KEY", "generativelanguage.googleapis.com"),
	"groq":                  keyed("GROQ_API_KEY", "api.groq.com"),
	"huggingface":           keyed("HF_TOKEN", "router.huggingface.co"),
	"kimi-coding":           keyed("KIMI_API_KEY", "api.kimi.com"),
	"minimax":               keyed("MINIMAX_API_KEY", "api.minimax.io"),
	"minimax-cn":            keyed("MINIMAX_CN_API_KEY", "api.minimaxi.com"),
	"mistral":               keyed("MISTRAL_API_KEY", "api.mistral.ai"),
	"moonshotai":            keyed("MOONSHOT_API_KEY", "api.moonshot.ai"),
	"moonshotai-cn":         keyed("MOONSHOT_API_KEY", "api.moonshot.cn"),
	"openai":                keyed("OPENAI_API_KEY", "api.openai.com"),
	"opencode":              keyed("OPENCODE_API_KEY", "opencode.ai"),
	"opencode-go":           keyed("OPENCODE_API_KEY", "opencode.ai"),
	"openrouter":            keyed("OPENROUTER_API_KEY", "openrouter.ai"),
	primeInference:          keyed("PRIME_API_KEY", "api.pinference.ai"),
	"vercel-ai-gateway":     keyed("AI_GATEWAY_API_KEY", "ai-gateway.vercel.sh"),
	"xiaomi":                keyed("XIAOMI_API_KEY", "api.xiaomimimo.com"),
	"xiaomi-token-plan-ams": keyed("XIAOMI_TOKEN_PLAN_AMS_API_KEY", "token-plan-ams.xiaomimimo.com"),
	"xiaomi-token-plan-cn":  keyed("XIAOMI_TOKEN_PLAN_CN_API_KEY", "token-plan-cn.xiaomimimo.com"),
	"xiaomi-token-plan-sgp": keyed("XIAOMI_TOKEN_PLAN_SGP_API_KEY", "token-plan-sgp.xiaomimimo.com"),
	"zai":                   keyed("ZAI_API_KEY", "api.z.ai"),
}

const (
	azure          = "azure-openai-responses"
	bedrock        = "amazon-bedrock"
	primeInference = "prime-inference"
	vertex         = "google-vertex"
)
